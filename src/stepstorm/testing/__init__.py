"""One line in a test file makes a pytest item for each clause, reducer or fault point.

test_engine = engine_tests("langgraph", baseline="stepstorm-baseline.json")
"""

from .engines import engine_tests
from .graphs import chaos_tests
from .reducers import reducer_tests

__all__ = ["chaos_tests", "engine_tests", "reducer_tests"]
