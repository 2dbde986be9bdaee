import pytest

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline
from nightbench.harness.releases import releases, releases_between
from nightbench.harness.subjects import Subjects


@pytest.fixture
def subjects(space):
    return Subjects(space.home, space, Deadline(120))


def publish(index, listing):
    """A version that ends in ! is yanked."""
    for day, each in enumerate(listing.split()):
        index.release("lib", each.rstrip("!"), day, "", yanked=each.endswith("!") and "It was slow")


def spelled(found):
    return " ".join(each.version + "!" * each.yanked for each in found)


@pytest.mark.parametrize(
    ("published", "wanted", "found"),
    [
        ("1.0 1.1b1 1.1 2.0 2.1", ">1.0,<2.1", "2.0 1.1"),
        ("1.0 1.1b1 2.1", ">1.0,<2.1", ""),
        ("1.0 1.1b1 1.1", ">=1.1b1", "1.1 1.1b1"),
        ("2.0.0+cpu 2.1.0+cpu 2.1.0.post1+cpu", ">=2", "2.1.0.post1+cpu 2.1.0+cpu 2.0.0+cpu"),
        ("1.0! 1.1 1.2! 1.3! 1.4! 1.5! 1.6 1.7b1! 1.7!", "", "1.7! 1.6 1.5! 1.4! 1.3! 1.2! 1.1 1.0!"),
        ("1.0! 1.1! 1.2!", ">1.0", "1.2! 1.1!"),
        ("1.0 1.1! 1.2", "==1.1", "1.1!"),
    ],
)
def test_the_releases_in_a_range(served_index, subjects, published, wanted, found):
    publish(served_index, published)
    assert spelled(releases(subjects, "lib", wanted)) == found


@pytest.mark.parametrize(
    ("published", "old", "new", "found"),
    [
        ("1.0 1.0.post1 1.1b1 1.1! 1.2 1.3", "1.0", "1.2", "1.0.post1 1.1! 1.2"),
        ("1.0+cpu 1.1+cpu 1.1+gpu 1.2+cpu 1.2+gpu", "1.0+cpu", "1.2+cpu", "1.1+cpu 1.2+cpu"),
        ("1.0 1.1!", "1.0", "1.1", "1.1!"),
        ("1.0 1.1", "1.1", "1.0", ""),
    ],
)
def test_the_releases_between_two(served_index, subjects, published, old, new, found):
    publish(served_index, published)
    assert spelled(releases_between(subjects, "lib", old, new)) == found


@pytest.mark.parametrize("status", [401, 403])
def test_an_index_that_refuses_the_login_is_not_taken_for_empty(served_index, subjects, status):
    served_index.refusal = status
    with pytest.raises(WillNotBuild, match=f"can't be listed: check the login.*{status}"):
        releases(subjects, "lib", ">=1")
