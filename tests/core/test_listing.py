from wordgate.core.listing import first_few


def test_only_the_first_few_are_named():
    assert first_few([], 2) == ""
    assert first_few([1, 2], 2) == "1, 2"
    assert first_few("abcde", 2, "; ") == "a; b and 3 more"
    assert first_few([1, 2, 3], 2, is_whole=False) == "1, 2 and more"
