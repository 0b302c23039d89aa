"""A read-only S3 server on loopback, for what SeaweedFS lacks: regions, and keys that no disk could hold."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        key, asked, mock = unquote(path[1:]).partition("/")[2], dict(parse_qsl(query)), self.server
        signed = re.search(r"Credential=([^/]+)/\d+/([^/]+)/", self.headers.get("Authorization", ""))
        mock.signers.append(signed and signed[1])
        if signed and signed[2] != mock.region:
            self.refuse(301, "PermanentRedirect")
        elif key in mock.objects:
            self.send_object(mock.objects[key])
        elif not mock.may_list:  # Amazon does not then say whether an object is missing.
            self.refuse(403, "AccessDenied")
        elif key:
            self.refuse(404, "NoSuchKey")
        else:
            self.send(200, listing(mock.objects, asked))

    do_HEAD = do_PUT = do_GET

    def send_object(self, content):
        if not (wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return self.send(200, content)
        start, stop = int(wanted[1]), min(int(wanted[2] or len(content)) + 1, len(content))
        return self.send(206, content[start:stop], {"Content-Range": f"bytes {start}-{stop - 1}/{len(content)}"})

    def refuse(self, status, code):
        self.send(status, f"<Error><Code>{code}</Code></Error>".encode())

    def send(self, status, body, headers=()):
        self.send_response(status)
        usual = {"Content-Length": len(body), "ETag": '"1"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
        for header in {**usual, "x-amz-bucket-region": self.server.region, **dict(headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


def listing(objects, asked):
    prefix, entries = asked.get("prefix", ""), {}
    for key in sorted(each for each in objects if each.startswith(prefix) and each > asked.get("start-after", "")):
        if "delimiter" in asked and (end := key.find("/", len(prefix)) + 1):
            entries[key[:end]] = f"<CommonPrefixes><Prefix>{escape(key[:end])}</Prefix></CommonPrefixes>"
        else:
            facts = f"<Size>{len(objects[key])}</Size><LastModified>2024-01-01T00:00:00Z</LastModified>"
            entries[key] = f"<Contents><Key>{escape(key)}</Key>{facts}</Contents>"
    return (
        f"<ListBucketResult><KeyCount>{len(entries)}</KeyCount>{''.join(entries.values())}</ListBucketResult>".encode()
    )


def objects_of(folder, prefix):
    files = (each for each in Path(folder).rglob("*") if each.is_file())
    return {f"{prefix}/{each.relative_to(folder)}": each.read_bytes() for each in files}


@contextmanager
def mocked():
    """Every bucket has its `objects`. `signers` has the access key of each request that came to its `address`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.objects, mock.signers, mock.region, mock.may_list = {}, [], "us-east-1", True
        mock.address = f"http://127.0.0.1:{mock.server_address[1]}"
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()
