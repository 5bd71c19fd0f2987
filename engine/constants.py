"""Reserved names."""

START = "__start__"
END = "__end__"

# Channels that carry something other than state in a task's saved writes.
ERROR = "__error__"
INTERRUPT = "__interrupt__"
RESUME = "__resume__"
RETURN = "__return__"
GOTO = "__goto__"
PARENT = "__parent__"
NO_WRITES = "__no_writes__"
GENERATION = "__generation__"
BREAKPOINT = "__breakpoint__"

RESERVED_KEYS = frozenset(
    {ERROR, INTERRUPT, RESUME, RETURN, GOTO, PARENT, NO_WRITES, GENERATION, BREAKPOINT}
)
HANDLER_PREFIX = "__error_handler__"
DEFAULT_RECURSION_LIMIT = 25
