from functools import partial

import pytest

from tests.support.judged_calls import Agent


@pytest.fixture
def agent(sandbox, editor, model):
    """Creates an agent from a policy and further keys of a profile."""
    return partial(Agent.create, editor, model)
