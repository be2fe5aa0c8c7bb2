import pytest

from gibbsgraph import InputError
from gibbsgraph.atomic import write_atomically


def test_creates_directories_and_leaves_only_the_target(tmp_path):
    target = tmp_path / "a" / "b" / "figure.png"
    with write_atomically(target) as temporary:
        assert temporary.suffix == ".png"
        temporary.write_text("new")
        assert not target.exists()
    assert list(target.parent.iterdir()) == [target]
    assert target.read_text() == "new"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "data.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(target) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_text() == "old"


def test_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "private.txt", tmp_path / "link.txt"
    target.touch(0o600)
    link.symlink_to(target)
    with write_atomically(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", [".", "file/below.txt"])
def test_an_unusable_path_is_named(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"), write_atomically(tmp_path / name):
        pass
