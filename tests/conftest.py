import signal

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore" for Ctrl-C


@pytest.fixture(scope="session", autouse=True)
def temporary_state_directory(tmp_path_factory):
    """Keep the key that signs checkpoints out of the user's home directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
