"""Plain SQL, for the few statements that every approval, step and event runs.

Building a query costs Django several times what running it costs the database. docs/performance.md
has the measurement. Everywhere else, use the ORM.
"""

from approvals.sql.instances import HotModel
from approvals.sql.reads import Instance, Select, Values
from approvals.sql.statements import Fragment, Statement, hex_of, stamp
from approvals.sql.writes import Change, Unique, write

__all__ = [
    "Change",
    "Fragment",
    "HotModel",
    "Instance",
    "Select",
    "Statement",
    "Unique",
    "Values",
    "hex_of",
    "stamp",
    "write",
]
