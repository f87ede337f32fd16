# SPDX-License-Identifier: GPL-2.0-only
import pytest

import kshelf
import support


@pytest.fixture(autouse=True)
def clean_up():
    yield
    support.kill_children()
    for each in list(kshelf.objects()):
        kind = kshelf.Queue if each.kind == "queue" else kshelf.Cache
        kind(f"{each.owner}/{each.name}").remove()


@pytest.fixture
def cache():
    with kshelf.Cache("cache") as handle:
        yield handle


@pytest.fixture
def queue():
    with kshelf.Queue("queue") as handle:
        yield handle


@pytest.fixture
def counts():
    """Counts what happens in any process."""
    with kshelf.Cache("counts") as handle:
        yield handle
