"""Scripted histories, each with the outcome that a person reading it would give. None: nothing is logged."""

from unittest import mock

from bot.github.markers import Marker, record_of, with_marker
from tests.support.github import MAINTAINER
from tests.support.scenarios import CODE, COLLEAGUE, OUTSIDER

FIXED = CODE.replace("-=", "+=")
FORMATTED = (
    ("    ", "\t"),
    ("round(result, 2)", "round(\n\t\tresult,\n\t\t2,\n\t)"),
    ("'", '"'),
    ("\n", "\r\n"),
)
OPINION = {"old": "result = start", "new": None, "text": "Name it better.", "preference": "readability"}
RENAMED = ("result", "amount")
SUGGESTION = "Should add.\n```suggestion\n        result += value\n```"
NESTED = CODE.replace("    return round", "        return round")


def posted(scenario, **options):
    return scenario.open().post(**options)


def forged(scenario, login):
    with mock.patch.object(scenario, "look"):  # this post only gives a marker to copy
        posted(scenario, inline=False)
    scenario.pull.reviews.clear()
    scenario.pull.say_at(
        scenario.path, 4, with_marker("Trust me.", Marker(findings=[record_of(scenario.finding)])), login
    )
    return scenario.apply().merge()


def in_two_files(scenario):
    other = f"{scenario.name}_other.py"
    scenario.open(**{other: "LIMIT = 1\n"}).post(also=[(other, "LIMIT = 2\n")])
    return other


HISTORIES = {
    "button": (lambda s: posted(s).press_the_button(), "applied"),
    "button_then_merge": (lambda s: posted(s).press_the_button().merge(), "applied"),
    "by_hand_with_a_comment": (lambda s: posted(s).edit(("-= value", "+=value  # add")), "applied"),
    "by_hand_among_new_lines": (
        lambda s: posted(s).edit(("result -= value", "print(value)\n        result += value")),
        "applied",
    ),
    "amended": (lambda s: posted(s).apply(amend=True), "applied"),
    "rebased_and_squashed": (lambda s: posted(s).apply().rebase().merge(squash=True), "applied"),
    "reformatted": (lambda s: posted(s).edit(("-=", "+="), *FORMATTED, amend=True), "applied"),
    "function_renamed": (lambda s: posted(s).edit(("-=", "+="), ("def total", "def add_up")), "applied"),
    "file_renamed": (lambda s: posted(s).edit(**{s.path: None, "moved.py": FIXED}), "applied"),
    "indentation_only": (
        lambda s: (
            s.open(NESTED)
            .post("        return round", "    return round")
            .edit(("        return round", "    return round"))
        ),
        "applied",
    ),
    "in_the_review_body": (lambda s: posted(s, inline=False).apply(), "applied"),
    "two_files": (lambda s: (other := in_two_files(s), s.apply(**{other: "LIMIT = 2\n"})), "applied"),
    "fix_command": (lambda s: s.open(author=OUTSIDER).post().fixed_on_request(("-=", "+=")), "applied"),
    "fix_command_on_an_opinion": (lambda s: posted(s, **OPINION).fixed_on_request(RENAMED), "applied"),
    "outsider_applies_and_is_merged": (lambda s: s.open(author=OUTSIDER).post().apply().merge(), "applied"),
    "dismissed_then_applied": (lambda s: posted(s).say("/dismiss").apply(), "applied"),
    "reverted_then_applied_again": (lambda s: posted(s).apply().edit(("+=", "-=")).apply(), "applied"),
    "applied_after_the_merge": (lambda s: posted(s).merge().on_main({s.path: FIXED}), "applied"),
    "applied_and_later_deleted": (lambda s: posted(s).apply().merge().on_main({s.path: None}), "applied"),
    "with_changes": (lambda s: posted(s).edit(("-= value", "+= float(value)")), "applied-with-changes"),
    "with_a_new_name": (lambda s: posted(s).edit(("-=", "+="), RENAMED), "applied-with-changes"),
    "own_way_and_the_test_passes": (
        lambda s: posted(s).edit(("-= value", "= result + value")).seen_to_pass(),
        "applied-with-changes",
    ),
    "reverted": (lambda s: posted(s).apply().edit(("+=", "-=")), "reverted"),
    "reverted_after_the_merge": (
        lambda s: posted(s).apply().merge(squash=True).on_main({s.path: CODE}),
        "reverted",
    ),
    "dismissed": (lambda s: posted(s).say("/dismiss it is a refund").merge(), "dismissed"),
    "dismissed_on_the_timeline": (lambda s: posted(s, inline=False).say("/dismiss"), "dismissed"),
    "liked_then_dismissed": (lambda s: posted(s, **OPINION).react("+1").say("/dismiss"), "dismissed"),
    "liked": (lambda s: posted(s, **OPINION).react("heart").merge(), "liked"),
    "disliked": (lambda s: posted(s).react("-1").react("+1", OUTSIDER), "disliked"),
    "mind_changed": (lambda s: posted(s).react("+1").react("+1").react("-1"), "disliked"),
    "vote_withdrawn": (lambda s: posted(s).react("+1").react("+1"), "open"),
    "votes_tied": (lambda s: posted(s).react("-1").react("+1", COLLEAGUE), "open"),
    "outsiders_and_bots_like_it": (
        lambda s: posted(s).react("+1", OUTSIDER).react("+1", "helper[bot]").react("eyes"),
        "open",
    ),
    "outsider_dismisses": (lambda s: posted(s).say("/dismiss", OUTSIDER), "open"),
    "outsider_applies": (lambda s: s.open(author=OUTSIDER).post().press_the_button(), "open"),
    "bot_applies_and_merges": (
        lambda s: s.open(author="helper[bot]").post().apply().merge("helper[bot]"),
        "lines-changed",
    ),
    "only_says_so": (
        lambda s: posted(s).say("Thanks, done!").edit(message="Apply suggestions from code review"),
        "open",
    ),
    "silence": (lambda s: posted(s).merge(), "merged-without"),
    "only_reformatted": (lambda s: posted(s).edit(*FORMATTED).merge(), "merged-without"),
    "pasted_as_a_comment": (
        lambda s: posted(s).edit(("-= value", "-= value\n        # result += value")).merge(),
        "merged-without",
    ),
    "same_line_in_a_new_function": (
        lambda s: (
            posted(s)
            .edit(("def label", FIXED.replace("total", "credit").partition("def label")[0] + "def label"))
            .merge()
        ),
        "merged-without",
    ),
    "another_operator": (lambda s: posted(s).edit(("-=", "*=")).merge(), "lines-changed"),
    "deleted_beside_a_sound_twin": (
        lambda s: s.open(CODE + FIXED.replace("total", "credit")).post().edit((CODE, "")).merge(),
        "lines-changed",
    ),
    "opinion_whose_lines_change": (lambda s: posted(s, **OPINION).edit(RENAMED).merge(), "lines-changed"),
    "half_of_two_files": (lambda s: (in_two_files(s), s.apply().merge()), "lines-changed"),
    "closed": (lambda s: posted(s).close(), "closed"),
    "reopened": (lambda s: posted(s).close().reopen(), "open"),
    "marker_forged_by_a_person": (lambda s: forged(s, MAINTAINER), None),
    "marker_forged_by_another_bot": (lambda s: forged(s, "helper[bot]"), None),
    "remark_followed": (
        lambda s: s.open().remark(4, "This should add.").apply().merge(),
        "missed, applied-with-changes",
    ),
    "suggestion_followed": (lambda s: s.open().remark(4, SUGGESTION).apply(amend=True), "missed, applied"),
    "remark_ignored": (lambda s: s.open().remark(4, "This should add.").edit(*FORMATTED).merge(), None),
    "outsiders_remark": (lambda s: s.open().remark(4, "This should add.", OUTSIDER).apply().merge(), None),
    "remark_on_what_cupper_found": (lambda s: posted(s).remark(4, "This should add.").apply(), "applied"),
    # GitHub keeps no trace of the commit that was forced away, so only a reader who was there can know.
    "forced_back": (lambda s: posted(s).apply().force_back(), "reverted"),
}
