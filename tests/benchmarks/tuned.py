"""The command line, with some of `Tuning`'s thresholds changed: `python -m tests.benchmarks.tuned JSON rules ...`"""

import json
import sys
from dataclasses import replace
from functools import partial

from pipeline.cli import main
from pipeline.commands import COMMANDS, rules
from pipeline.mining.tuning import Tuning

tuning = Tuning(**json.loads(sys.argv.pop(1)))
COMMANDS["rules"] = replace(rules.COMMAND, work=partial(rules.work, tuning=tuning))
main()
