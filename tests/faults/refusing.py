"""Has a service's engine find no connection for as long as its folder holds a file named `refuse`."""

from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS


def prepare():
    def migrate(url, real=DBOS.migrate):
        if Path("refuse").exists():
            raise sa.exc.OperationalError(None, None, OSError("too many connections"))
        real(url)

    DBOS.migrate = migrate
