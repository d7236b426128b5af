"""Text that XML cannot hold never reaches Jenkins."""

from xml.parsers import expat

from gitops.model.constraints import xml_can_hold


def parses(code):
    try:
        expat.ParserCreate().Parse(f"<a>&#{code};</a>", True)
    except expat.ExpatError:
        return False
    return True


def test_the_predicate_agrees_with_an_xml_parser():
    codes = [*range(0x10002), 0x1FFFE, 0x10FFFF]
    assert [code for code in codes if xml_can_hold(f"a{chr(code)}b") != parses(code)] == []
