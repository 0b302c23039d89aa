"""The Spark session that a run uses: the user's own, left as it was found, or a new one."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.engines.spark import Spark, spark_errors
from pipeline.errors import BasketryError, InputError, StatementError, missing_extra

_RUN_SETTINGS = {
    # With this on, Spark fails to checkpoint a union of joins ("key not found").
    "spark.sql.constraintPropagation.enabled": "false",
    # Past so many baskets, a task sorts its lines to gather them. The default is 128.
    "spark.sql.objectHashAggregate.sortBased.fallbackThreshold": "200000",
    # With this on, a sum of money may lose its last decimals.
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
}
_LOG = "spark.log"
# A program's threads share one session, so their runs take turns: each changes its settings, and may stop it.
_SESSION_LOCK = threading.RLock()


@contextmanager
def open_spark(url: str | None, frame: Any, local: DuckDB, *, needs_catalog: bool) -> Iterator[Spark]:
    """Yield an engine on the frame's session, on the program's own, or on a new one that is stopped afterwards."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise missing_extra("--engine spark", "spark") from None
    with _SESSION_LOCK, ExitStack() as stack:
        session = frame.sparkSession if frame is not None else _existing_session(url)
        if session is None:
            with local.progress.step("spark") as step:
                is_hive = needs_catalog and not _is_connect(url) and _has_metastore()
                builder = SparkSession.builder.enableHiveSupport() if is_hive else SparkSession.builder
                session, step.detail = _start(builder, url, local), "started"
            stack.callback(_ignore_errors, session.stop)
            stack.callback(_ignore_errors, _remove_checkpoints, session)
        engine = Spark(session, local, _checkpoint_function(session))
        for setting, value in {**_RUN_SETTINGS, "spark.sql.session.timeZone": local.timezone}.items():
            stack.enter_context(engine.setting(setting, value))
        stack.callback(_ignore_errors, engine.clear)
        yield engine


def _existing_session(url: str | None) -> Any:
    """Return the program's session, whichever thread made it, or None. A bare SparkContext is given one."""
    from pyspark import SparkContext
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession, is_remote

    if _is_connect(url):
        return None
    session = None
    if is_remote():
        with suppress(PySparkRuntimeError):  # It has been stopped.
            session = SparkSession.active()
    elif SparkContext._active_spark_context:
        session = SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()
    if session and url and session.conf.get("spark.master", None) != url:
        raise InputError(
            f"This program has a Spark session already, which is not on {url}. Stop it, or leave out spark=."
        )
    return session


def _checkpoint_function(session: Any) -> Callable[[Any], Any]:
    """Choose how to checkpoint a frame.

    It goes in the cluster's folder if there is one. Otherwise two workers keep it, unless there is only the one.
    """
    from pyspark import StorageLevel

    context = getattr(session, "_sc", None)  # Spark Connect has none.
    if session.conf.get("spark.checkpoint.dir", None) or (context and context.getCheckpointDir()):
        return lambda frame: frame.checkpoint(eager=True)  # A lazy one would work out its rows a second time.
    level = None if _is_local(session.conf.get("spark.master", "")) else StorageLevel.MEMORY_AND_DISK_2
    return lambda frame: frame.localCheckpoint(eager=False, storageLevel=level)


def _remove_checkpoints(session: Any) -> None:
    """Delete the checkpoint folder that Spark makes for each session, and would leave behind."""
    if folder := session.sparkContext.getCheckpointDir():
        path = session._jvm.org.apache.hadoop.fs.Path(folder)
        path.getFileSystem(session._jsc.hadoopConfiguration()).delete(path, True)


def _has_metastore() -> bool:
    """Look for a Hive metastore. With none to be found, Hive would make an empty one in the working folder."""
    folders = [os.environ.get("SPARK_CONF_DIR"), os.environ.get("HADOOP_CONF_DIR"), os.environ.get("HIVE_CONF_DIR")]
    folders.append(os.path.join(os.environ.get("SPARK_HOME", ""), "conf"))
    return Path("metastore_db").is_dir() or any(Path(each, "hive-site.xml").exists() for each in folders if each)


def _is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


def _ignore_errors(tidy: Callable[..., object], *arguments: object) -> None:
    """Call a function that tidies up. The session may be why the run is ending, and tidying must not hide that."""
    with suppress(Exception):
        tidy(*arguments)


def _is_connect(url: str | None) -> bool:
    return bool(url and url.startswith("sc://"))


def settings(local: DuckDB, master: str) -> dict[str, str]:
    """Return the settings for a new session. On a cluster, sizes come from its own spark-defaults.conf."""
    common = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    # Checkpoints that are no longer needed are freed when Java next collects garbage.
    common |= {"spark.cleaner.periodicGC.interval": "1min", "spark.cleaner.referenceTracking.cleanCheckpoints": "true"}
    if not _is_local(master):
        return common
    return common | {
        "spark.driver.memory": f"{max(local.memory // 2**20, 512)}m",
        # Nothing here minds a pause, and this collector leaves more of a few cores to the work.
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:MetaspaceSize=256m",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.driver.maxResultSize": "0",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": str(local.scratch),
        # The engine counts every table, and says which to broadcast. Planning again after each stage only costs time.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.shuffle.partitions": str(local.threads),
    }


def _start(builder: Any, url: str | None, local: DuckDB) -> Any:
    master = url or f"local[{local.threads}]"
    if not _is_connect(url) and not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise InputError("--engine spark needs Java 17 or later, on the PATH or in JAVA_HOME.")
    try:
        with spark_errors(), warnings.catch_warnings(action="ignore", category=FutureWarning):
            if _is_connect(url):
                return builder.remote(url).create()
            # Java would fill the command's log with its greetings. A Python program keeps them, for its own use.
            with _redirect_stderr(local.scratch / _LOG) if local.progress.logs else nullcontext():
                return builder.master(master).appName("basketry").config(map=settings(local, master)).getOrCreate()
    except (StatementError, ImportError) as error:
        log = local.scratch / _LOG
        log_tail = " ".join(log.read_text(errors="replace").splitlines()[-3:]) if log.exists() else ""
        raise BasketryError(f"Cannot start a Spark session on {master}. {error} {log_tail} Check --spark.") from error


@contextmanager
def _redirect_stderr(log: Path) -> Iterator[None]:
    """Send standard error to a file within the block. A process that is started meanwhile keeps it so."""
    sys.stderr.flush()
    with log.open("w") as file, open(os.dup(2)) as original:
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
