"""A payment whose handler is killed. Usage: engine_payment.py DATABASE start|resume."""

import json
import os
import signal
import sys

from engine_kit import THREAD, single

from stepstorm.engine import SqliteSaver


def build(killed):
    class Declined(Exception):
        def __init__(self, *, amount):
            super().__init__(f"declined {amount} €")
            self.amount = amount

    def charge(state):
        assert killed, "the node ran again"
        raise Declined(amount=5) from ConnectionResetError(104, "reset")

    def refund(state, error):
        if killed:
            os.kill(os.getpid(), signal.SIGKILL)
        failure = error.error
        seen = [type(failure) is Declined, str(failure), failure.amount, failure.__cause__.errno]
        return {"log": [error.node, *seen]}

    return single(charge, error_handler=refund)


if __name__ == "__main__":
    starting = sys.argv[2] == "start"
    with SqliteSaver.from_conn_string(sys.argv[1]) as saver:
        result = build(starting).compile(saver).invoke({} if starting else None, THREAD)
    frameworks = [name for name in sys.modules if name.startswith(("langchain", "langgraph"))]
    print(json.dumps([result["log"], frameworks]))
