"""Finds which S3 server to ask, in which region and with which keys. botocore looks for them as AWS's own tools do."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from pipeline.errors import InputError

_AWS_FILES = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}
# How a server answers a request that was meant for another region.
_REDIRECTS = (301, 307, 400)


class AccessKeys(NamedTuple):
    access_key: str
    secret_key: str
    token: str | None


@dataclass(frozen=True)
class Connection:
    """All that a client needs for one bucket. Each is given the same, so none looks for a server or keys itself."""

    # None for Amazon's own.
    endpoint: str | None
    region: str
    # With none, requests are not signed, as for a public bucket.
    keys: AccessKeys | None = field(repr=False)

    @property
    def url(self) -> str:
        return self.endpoint or f"https://s3.{self.region}.amazonaws.com{'.cn' if self.region[:3] == 'cn-' else ''}"


@dataclass(frozen=True, eq=False)
class AwsSettings:
    endpoint: str | None
    region: str
    # botocore's, which renew themselves if they are temporary.
    credentials: Any

    @property
    def keys(self) -> AccessKeys | None:
        if not self.credentials:
            return None
        with _blaming_settings():
            current = self.credentials.get_frozen_credentials()
        return AccessKeys(current.access_key, current.secret_key, current.token)


def connection(bucket: str) -> Connection:
    current = settings()
    return Connection(current.endpoint, _region(bucket, current), current.keys)


def settings() -> AwsSettings:
    """Give the user's settings. They are read again only when a variable or a file of AWS's has changed."""
    variables = tuple(sorted(each for each in os.environ.items() if each[0].startswith("AWS_")))
    files = (os.path.expanduser(os.environ.get(variable, usual)) for variable, usual in _AWS_FILES.items())
    return _read_settings(variables, tuple((each, os.path.getmtime(each)) for each in files if os.path.isfile(each)))


@cache
def _read_settings(*cache_key: object) -> AwsSettings:
    import botocore.session

    with _blaming_settings():
        # botocore would take an empty variable for the name of a profile.
        variables = [each for each in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE") if os.environ.get(each)]
        session = botocore.session.Session({"profile": (None, variables, None, None)})
        region = os.environ.get("AWS_REGION") or session.get_config_variable("region") or "us-east-1"
        return AwsSettings(_endpoint(session), region, session.get_credentials())


def _endpoint(session: Any) -> str | None:
    """Find the server's URL as AWS's own tools do, and then where its endpoint plugin and `deltalake` look."""
    profile, sections = session.get_scoped_config(), session.full_config.get("services", {})
    if session.get_config_variable("ignore_configured_endpoint_urls"):
        return None
    if "services" in profile and profile["services"] not in sections:
        raise InputError(f"The AWS profile names [services {profile['services']}], which its file lacks. Add it.")
    places = (
        os.environ.get("AWS_ENDPOINT_URL_S3"),
        os.environ.get("AWS_ENDPOINT_URL"),
        _s3_endpoint(sections.get(profile.get("services"), {})),
        profile.get("endpoint_url"),
        _s3_endpoint(profile),
        os.environ.get("AWS_ENDPOINT"),
    )
    if not (endpoint := next(filter(None, places), None)):
        return None
    url = str(endpoint if "://" in endpoint else f"https://{endpoint}").rstrip("/")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", url):
        raise InputError("The S3 endpoint is no address. Write AWS_ENDPOINT_URL or endpoint_url as https://HOST:PORT.")
    return url


def _s3_endpoint(section: dict[str, Any]) -> str | None:
    if not isinstance(nested := section.get("s3", {}), dict):
        raise InputError("In AWS's config file, the settings of `s3 =` go on the lines below it, indented.")
    return nested.get("endpoint_url")


@contextmanager
def _blaming_settings() -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except InputError:
        raise
    except (BotoCoreError, ClientError, OSError, ValueError) as error:
        raise InputError(
            f"AWS's settings cannot be used: {str(error).strip().rstrip('.')}. "
            "Check AWS_PROFILE, the other AWS_ variables and ~/.aws."
        ) from None


@cache
def _region(bucket: str, given: AwsSettings) -> str:
    """Ask for the bucket's own region. A server names it whatever the keys may do, but neither client follows that."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.exceptions import BotoCoreError
    from botocore.httpsession import URLLib3Session

    assumed = Connection(given.endpoint, given.region, given.keys)
    request = AWSRequest("HEAD", f"{assumed.url}/{bucket}")
    if assumed.keys:
        S3SigV4Auth(assumed.keys, "s3", assumed.region).add_auth(request)
    with suppress(BotoCoreError):  # The client's own request then says what is wrong.
        reply = URLLib3Session(timeout=10).send(request.prepare())
        if reply.status_code in _REDIRECTS:
            return str(reply.headers.get("x-amz-bucket-region", assumed.region))
    return assumed.region
