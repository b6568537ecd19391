"""Puts the bot together from its parts: which handler takes which input, command and click."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bot.approvals.approvers import Approvers
from bot.approvals.asking import Asking
from bot.approvals.clicks import ApprovalClicks
from bot.approvals.posting import Posting
from bot.approvals.states import Approvals
from bot.automations.controls import Controls
from bot.automations.firing import FiringHandler
from bot.automations.pausing import Pausing
from bot.automations.scheduler import Scheduler
from bot.automations.schedules import PREFIX, Schedules
from bot.automations.triggers import Triggers
from bot.chat.decisions import DecisionHandler
from bot.chat.files import AttachedFiles
from bot.chat.message import MessageHandler
from bot.chat.resumed import ResumedHandler
from bot.commands.handler import CommandHandler, RunCommand
from bot.commands.human import HumanCommand
from bot.commands.info import InfoCommands
from bot.commands.memories import MemoryCommands
from bot.commands.thread import ThreadCommands
from bot.config import Config
from bot.documents.attachments import Reader
from bot.hand_overs.clicks import HandOverClicks
from bot.hand_overs.hand_over import PREFIX as HAND_OVER_PREFIX
from bot.model.client import Model
from bot.model.features import Features
from bot.reply.platforms import Notices, Platforms
from bot.runtime.flood import FloodHandler, Window
from bot.runtime.inbox import Inbox
from bot.state.inputs import Enqueue
from bot.tools.toolbox import Toolbox
from bot.turn.audience import Audience
from bot.turn.calls import Calls
from bot.turn.decision import Decisions
from bot.turn.delivery import Deliverer
from bot.turn.phases import Phases
from bot.turn.recovery import Recovery
from bot.turn.resets import Resets
from bot.turn.respond import Responder
from bot.turn.runner import Playbook, Runner
from bot.turn.spend import Caps
from bot.turn.steps import Steps
from bot.turn.stream import Streamer
from bot.turn.turn import InputHandler
from storage.store import Store


@dataclass(frozen=True)
class Bot:
    """The parts that the service calls."""

    inbox: Inbox
    runner: Runner
    playbook: Playbook
    scheduler: Scheduler
    triggers: Triggers
    approvals: Approvals
    approvers: Approvers
    controls: Controls
    posting: Posting


def assemble(
    config: Config,
    store: Store,
    model: Model,
    features: Features,
    reader: Reader,
    toolbox: Toolbox,
    platforms: Platforms,
    enqueue: Enqueue,
    more_commands: Callable[[Audience], Mapping[str, RunCommand]] | None = None,
    earlier: Bot | None = None,
) -> Bot:
    """At a reload, the `earlier` bot's runner and counts go on. The caller gives the runner the new playbook."""
    turns, notices = store.turns, Notices(config, platforms, store.memory)
    approvals, approvers = (
        Approvals(store, toolbox, platforms, enqueue),
        Approvers(config, turns, toolbox, platforms),
    )
    posting = Posting(store.approvals, approvals, approvers, toolbox, platforms)
    asking = Asking(approvals, approvers, posting)

    caps, resets = Caps(store.spend, notices), Resets(approvals, toolbox)
    streamer, audience = Streamer(model, features, toolbox), Audience(toolbox, turns, enqueue)
    calls = Calls(toolbox, asking, audience, streamer)
    recovery = Recovery(streamer, resets, notices, toolbox)
    responder = Responder(streamer, recovery, calls, caps)
    decisions = Decisions(approvals, approvers, toolbox, calls, resets, turns)
    phases = Phases(
        toolbox, Steps(responder, recovery, calls, decisions, resets), Deliverer(asking, turns), caps
    )

    pausing, scheduler = (
        Pausing(config, store, notices),
        Scheduler(config, store.automations, platforms, enqueue),
    )
    triggers = Triggers(config, store, pausing, scheduler)
    schedules = Schedules(config, store.automations, platforms, notices, scheduler)

    info = InfoCommands(approvals, approvers, posting, caps)
    thread = ThreadCommands(turns, resets, responder, caps)
    memories = MemoryCommands(store.memories)
    commands = CommandHandler(
        for_users={
            "new": thread.new,
            "think": thread.set_mode,
            "quick": thread.set_mode,
            "compact": thread.compact,
            "remember": memories.remember,
            "human": HumanCommand(store).run,
        },
        for_anyone={
            "help": info.help,
            "whoami": info.whoami,
            "usage": info.usage,
            "pending": info.pending,
            "stop": thread.stop,
            "schedules": schedules.list_own,
            "cancel_schedule": schedules.cancel_own,
            "memories": memories.list,
            "forget_memory": memories.forget,
            **(more_commands(audience) if more_commands else {}),
        },
    )
    handlers: dict[str, InputHandler[Any]] = {
        "message": MessageHandler(store, responder, AttachedFiles(reader, streamer)),
        "command": commands,
        "flood": FloodHandler(),
        "decision": DecisionHandler(decisions, responder),
        "again": DecisionHandler(decisions, responder),
        "carried": ResumedHandler(responder, store.questions),
        "signed_in": ResumedHandler(responder, store.questions),
        "firing": FiringHandler(store.automations, pausing, responder, resets),
    }
    playbook = Playbook(config, phases, handlers)
    runner = earlier.runner if earlier else Runner(playbook, turns, platforms, enqueue)
    clicks = {
        PREFIX: schedules.click,
        HAND_OVER_PREFIX: HandOverClicks(config, store.hand_overs, platforms).click,
        "": ApprovalClicks(config, approvals, approvers).click,
    }
    window = earlier.inbox.window if earlier else Window()
    inbox = Inbox(config, store, platforms, runner, triggers, clicks, enqueue, window)
    controls = Controls(config, store.automations, platforms, pausing, scheduler)
    return Bot(inbox, runner, playbook, scheduler, triggers, approvals, approvers, controls, posting)
