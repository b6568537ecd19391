"""The core's queries, together."""

from storage.approvals import ApprovalStore
from storage.automations import AutomationStore
from storage.database import Database
from storage.erasure import Erasure
from storage.hand_overs import HandOverStore
from storage.key_values import KeyValues
from storage.memories import Memories
from storage.overheard import Overheard
from storage.questions import Questions
from storage.spend import Spend
from storage.traces import Traces
from storage.turns import Turns


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.turns = Turns(database)
        self.approvals = ApprovalStore(database, self.turns)
        self.automations = AutomationStore(database, self.turns)
        self.overheard = Overheard(database)
        self.spend = Spend(database)
        self.memory = KeyValues(database)
        self.memories = Memories(database)
        self.hand_overs = HandOverStore(database)
        self.questions = Questions(database)
        self.erasure = Erasure(database)
        self.traces = Traces(database)
