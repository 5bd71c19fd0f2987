"""Which tools the model calls next: each one once, then hand-offs, then a tool that finishes.

It remembers nothing, and the history may have been trimmed. So it goes on from the last call
that it can see, and never back. Any other start is a choice, and choices come in turn until
one of them is to call nothing. That ends every loop.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from ..choices import Choices, leaving_out
from .digests import hashed, label
from .records import Prompt, Tool

_NONE = "(none)"
_MOST_ROUNDS = 5
"""Of one agent in one run. It keeps a sweep short, and inside a recursion limit of 25."""

_HANDS_OFF = re.compile(r"(transfer|delegate|route|switch|assign)_(back_)?to_|to_|.*hand_?off")
_SAYS_HANDS_OFF = re.compile(r"(?i)\s*(ask agent|transfers? (work|control)|hands?[ -]?off)")
_FINISHES = re.compile(
    r"(\w+_)?(done|finish|finished|complete|completed)$|complete_or_|final_|(\w+_)?response(_format)?$"
    r"|(end|exit|stop|finish)(_(conversation|chat|loop|task))?$|(submit_|give_)?(final_)?answer$"
)
_SAYS_FINISHES = re.compile(
    r"(?i)\b(call|use) this( tool)? (when|once) you( are|'re| have) (done|finished|gathered)"
)
_READS = re.compile(
    r"(get|list|ls|read|search|find|fetch|look_?up|query|check|glob|grep|view|show|retrieve)(_|$)"
    r"|.*_(search|lookup)$"
)
# Libraries add these to every agent. The application's own tools matter more.
_CHORES = {
    *("ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute"),
    *("write_todos", "read_todos", "compact_conversation", "think", "think_tool"),
}

Round = list[Tool]


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|[-. ]", "_", label(name)).lower()


def only_reads(name: str) -> bool:
    return bool(_READS.match(snake(name)))


def tag_of(name: str) -> str:
    """A call's id starts with it, to name the tool when only the result is sent back."""
    return hashed(label(name))[:4]


def usable(prompt: Prompt) -> list[Tool]:
    tools = [] if prompt.tool_choice == "none" else prompt.tools
    return [tool for tool in tools if not prompt.only or tool.name in prompt.only]


def finishers(prompt: Prompt) -> list[Tool]:
    """Their arguments are the agent's result."""
    tools = usable(prompt)
    found = [
        it
        for it in tools
        if _FINISHES.match(snake(it.name)) or _SAYS_FINISHES.search(it.description)
    ]
    if found or prompt.tool_choice != "required":
        return found
    # A structured response is a class among functions, and LangChain puts it last.
    classes = [tool for tool in tools if tool.name[:1].isupper() and not _hands_off(tool)]
    return tools if len(tools) == 1 else classes if tools[-1:] == classes[-1:] else []


def next_calls(prompt: Prompt, choices: Choices) -> Round:
    tools, last = usable(prompt), finishers(prompt)
    hand_offs = [tool for tool in tools if tool not in last and _hands_off(tool)]
    hand_offs.sort(key=lambda tool: "_back" in snake(tool.name))
    work = [tool for tool in tools if tool not in last and tool not in hand_offs]
    pages = _pages(work, prompt.is_parallel)
    before, since = _called(prompt, {tool.name for tool in (*hand_offs, *last)})
    is_required = prompt.tool_choice == "required"

    def pick(question: str, rounds: Sequence[Round]) -> Round:
        options = {label(it[0].name) if it else _NONE: it for it in rounds if it or not is_required}
        if len(options) < 2:
            return next(iter(options.values()), [])
        taken = choices.choose_in_turn(f"{question}({_title(tools)})", [*options])
        return [*options.values()][taken]

    def new(rounds: Sequence[Round], called: Sequence[str]) -> list[Round]:
        left = ([tool for tool in each if tool.name not in called] for each in rounds)
        return list(filter(None, left))

    left_out = [it.name for it in tools if leaving_out(label(it.name)) in choices.taken.items()]
    called = [*before, *since, *left_out]
    ways_on = new(_each(hand_offs), called)
    # An agent that has just been handed the work does it, whoever has used the same tools.
    is_fresh = before and len(ways_on) == len(hand_offs) and _HANDS_OFF.match(snake(before[-1]))
    done = [*since, *left_out] if is_fresh else called
    undone = new([each for page in pages for each in page], done)
    own = [name for name in since if any(tool.name == name for tool in work)]
    again = _each(tools[::-1]) if is_required else []
    if not own:
        starts = undone + ways_on + new(_each(last), [] if is_required else called)
        return pick("first call", [*(starts or again), []])
    page, place = next(
        (page, place)
        for page in pages
        for place, each in enumerate(page)
        if any(tool.name == own[-1] for tool in each)
    )
    if rest := new(page[place:], done):
        return rest[0]
    # Only new work earns a second use of a way out, or two agents would take turns for ever.
    used = [] if is_required or set(own) - set(before) else called
    ways_out = ways_on[:1] or new(_each(last), used) or new(_each(hand_offs), used)[:1]
    # The application may only now have begun to offer a tool that stands earlier.
    return pick("last call", [*(ways_out or again or [[]]), *new(page, done)[:1]])


def _each(tools: Sequence[Tool]) -> list[Round]:
    return [[tool] for tool in tools]


def _hands_off(tool: Tool) -> bool:
    return bool(_HANDS_OFF.match(snake(tool.name)) or _SAYS_HANDS_OFF.match(tool.description))


def _title(tools: Sequence[Tool]) -> str:
    """Tells one agent's choice from another's."""
    names = [label(tool.name) for tool in sorted(tools, key=lambda tool: tool.name in _CHORES)]
    return ",".join(names) if len(names) < 3 else f"{names[0]},...{hashed(*sorted(names))[:3]}"


def _pages(work: Sequence[Tool], is_parallel: bool) -> list[list[Round]]:
    """A run works through one page. Only reads share a round, since their order cannot matter."""
    own = [tool for tool in work if tool.name not in _CHORES]
    chores = [tool for tool in work if tool.name in _CHORES]
    if len(work) <= _MOST_ROUNDS:
        return [_each(own + chores)]
    pages = []
    for tools in (own, chores):
        is_many = is_parallel and len(tools) > _MOST_ROUNDS
        reads = [tool for tool in tools if is_many and only_reads(tool.name)]
        rounds = [
            reads[start : start + _MOST_ROUNDS] for start in range(0, len(reads), _MOST_ROUNDS)
        ]
        rounds += [[tool] for tool in tools if tool not in reads]
        pages += [
            rounds[start : start + _MOST_ROUNDS] for start in range(0, len(rounds), _MOST_ROUNDS)
        ]
    return pages


def _called(prompt: Prompt, ways_out: set[str]) -> tuple[list[str], list[str]]:
    """The calls of this turn of the chat: before this agent last took over, and since."""
    before: list[str] = []
    since: list[str] = []
    messages = [message for message in prompt.messages if message.role != "system"]
    if prompt.earlier and not any(message.calls for message in messages):
        tags = [message.answers.partition("_")[2][:4] for message in messages]
        names = [tool.name for tool in prompt.tools if tag_of(tool.name) in tags]
        return ([tool.name for tool in prompt.tools], []) if ways_out & {*names} else ([], names)
    for message, following in pairwise([*messages, None]):
        # What a person says after an empty answer is a nudge, and no new task.
        if message is None or message.role != "assistant" or not (message.text or message.calls):
            continue
        names = [call.name for call in message.calls]
        since += names
        if not names and following and following.role == "user":
            before, since = [], []
        elif not names or any(it in ways_out or _HANDS_OFF.match(snake(it)) for it in names):
            before, since = before + since, []
    return before, since
