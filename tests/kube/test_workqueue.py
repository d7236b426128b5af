from gitops.kube.workqueue import WorkQueue


def filled(keys, **options):
    queue = WorkQueue(**options)
    for key in keys.split():
        queue.add(key)
    return queue


def test_a_key_waits_once_however_often_it_is_added():
    assert list(iter(filled("a b a c b").take, None)) == ["a", "b", "c"]


def test_a_key_that_is_added_while_it_is_out_comes_again_only_when_it_is_done():
    queue = filled("a")
    assert queue.take() == "a"
    queue.add("a")
    assert queue.take() is None
    queue.done("a")
    assert queue.take() == "a"


def test_groups_take_turns_and_none_gets_more_than_its_share():
    queue = filled("a1 a2 a3 a4 b1 c1 c2", group_of=lambda key: key[0], share=2)
    assert list(iter(queue.take, None)) == ["a1", "b1", "c1", "a2", "c2"]
    queue.done("a1")
    assert list(iter(queue.take, None)) == ["a3"]
