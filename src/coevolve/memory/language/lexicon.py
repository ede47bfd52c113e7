"""Classes of English verbs, by what they say of the clause or the state that goes with them."""

from typing import NamedTuple


def words_of(words: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in words.split())


# Their clause holds even when they are denied: "did not know that it rained".
FACTIVE = words_of(
    """know realize realise regret discover notice learn remember forget recall recognize recognise understand resent
    find find_out figure_out see reveal admit acknowledge confess point_out appreciate love hate mind care show prove
    glad happy sorry aware sad proud surprised grateful thankful lucky upset odd strange unaware amazed pleased"""
)
# Their clause is somebody's word or opinion.
REPORTING = words_of(
    """say tell think believe claim report suggest argue feel guess suppose hear suspect expect assume write state add
    explain insist announce note mention estimate predict warn agree conclude indicate bet reckon confirm seem sure"""
)
SUPPOSING = words_of("if unless whether suppose provided")
ALREADY_SO = words_of("before after since while when because until although though")

ENDING = words_of("stop quit cease finish give_up discontinue")
GOING_ON = words_of("continue keep keep_on carry_on go_on resume")
BEGINNING = words_of("start begin commence take_up")
SUCCEEDING = words_of("manage happen bother dare remember get")
FAILING = words_of("fail forget neglect refuse decline")
# What came before, whether or not the deed was then done.
LEADING_UP = {
    "manage": "tried",
    "fail": "was expected",
    "neglect": "was expected",
    "forget": "meant",
    "remember": "meant",
    "refuse": "was asked",
    "decline": "was asked",
    "agree": "was asked",
}
# One who rejoins a club was in it before, whereas a rebuilt house may have had another builder.
REPEATED_BY_SUBJECT = words_of("join enter gain read visit discover capture take marry live watch claim")
# These begin with "re" and a verb, yet repeat nothing.
NO_REPETITION = words_of(
    """recall receive recite recommend record recount recover redeem reduce refer refine reflect reform refrain refund
    refuse regard regret rehearse relate relax relay release relieve rely remain remark remember remind remove render
    repair repay repeat replace reply report represent repress reprove request require research resemble resent reserve
    reside resign resist resolve resort respect respond rest restore restrain restrict result resume retail retain
    retire retreat return reveal reverse review revise revolt reward react reach read realize reason rebel recede"""
)

# The subject has one object of these at a time.
ONE_AT_A_TIME = words_of(
    "live_in live_at reside_in work_at work_for die_in die_at study_at report_to belong_to cost weigh"
)
SETTLED_ONCE = words_of(
    """bear found create develop write direct perform produce compose design invent build own employ locate base
    headquarter marry name call schedule hold lead manage run make publish head bury price situate"""
)
SOLE_ROLES = words_of("citizen resident native employee wife husband spouse capital")
VALUED = words_of("colour color status size price name language favourite favorite")
CATEGORIES = words_of("city town country state continent region language sport position field genre religion role")


class StateChange(NamedTuple):
    """The state that a verb brings about or ends, as "be" or "have" or another verb, and the words after that.

    It is the subject's state, in which `{}` stands for the object. If `of_object`, it is that of the object where
    there is one. `link` is the preposition before the object.
    """

    verb: str
    state: str
    begins: bool
    of_object: bool = False
    link: str = ""


_CHANGES = {
    "buy purchase acquire adopt gain obtain receive inherit": [StateChange("have", "{}", True)],
    "sell lose give_away throw_away": [StateChange("have", "{}", False)],
    "leave exit flee vacate": [StateChange("be", "in {}", False)],
    "enter reach": [StateChange("be", "in {}", True)],
    "arrive land": [StateChange("be", "in {}", True, link="in"), StateChange("be", "at {}", True, link="at")],
    "escape depart emerge": [StateChange("be", "in {}", False, link="from")],
    "fall drop": [StateChange("be", "on {}", True, link="onto"), StateChange("be", "on {}", False, link="off")],
    "move relocate emigrate": [
        StateChange("live", "in {}", True, link="to"),
        StateChange("live", "in {}", False, link="from"),
    ],
    "join": [StateChange("belong", "to {}", True)],
    "quit": [StateChange("have", "{}", False)],
    "resign retire": [StateChange("work", "at {}", False, link="from")],
    "graduate": [StateChange("study", "at {}", False, link="from")],
    "marry wed": [StateChange("be", "married to {}", True), StateChange("be", "married", True)],
    "divorce": [StateChange("be", "married to {}", False), StateChange("be", "married", False)],
    "become": [StateChange("be", "{}", True)],
    "learn": [StateChange("know", "{}", True)],
    "forget": [StateChange("know", "{}", False)],
    "die perish": [StateChange("be", "alive", False)],
    "kill murder": [StateChange("be", "alive", False, True)],
    "hire recruit": [StateChange("be", "employed", True, True)],
    "fire dismiss lay_off": [StateChange("be", "employed", False, True)],
    "wake wake_up awaken": [StateChange("be", "asleep", False, True)],
    "recover": [StateChange("be", "ill", False)],
    "cure heal": [StateChange("be", "ill", False, True)],
    "fix repair mend": [StateChange("be", "broken", False, True)],
    "break shatter crack smash": [StateChange("be", "broken", True, True)],
    "open": [StateChange("be", "closed", False, True)],
    "close shut": [StateChange("be", "open", False, True)],
    "melt thaw": [StateChange("be", "frozen", False, True)],
    "freeze": [StateChange("be", "frozen", True, True)],
    "fill": [StateChange("be", "full", True, True)],
    "appear": [StateChange("be", "visible", True)],
    "disappear vanish": [StateChange("be", "visible", False)],
    "stand_up get_up": [StateChange("be", "standing", True)],
    "sit_down": [StateChange("be", "standing", False)],
    "release free": [StateChange("be", "free", True, True)],
    "arrest capture": [StateChange("be", "free", False, True)],
}
CHANGES = {verb: changes for verbs, changes in _CHANGES.items() for verb in words_of(verbs)}
