"""Patterns that suggest a column's role, matched against the lower-case words of its name."""

import re
from functools import lru_cache

_PERSON = r"(patient(en)?|paciente|subject|subj|participant|person|proband|individual|case)"
_KEY = r"(id|identifier|no|nr|num|number|nummer|code|key|name)"
# Sampling units that are measured repeatedly, and clusters of such units.
_UNIT = (
    r"(mouse|rat|animal|dog|cow|pig|horse|sheep|bird|fish|chick|plant|tree|child|infant|mother"
    r"|mom|donor|volunteer|respondent|student|worker|employee|player|driver|speaker|rater|judge"
    r"|customer|client|user|account|device|machine|specimen|sample|litter|nest|brood|herd|cage"
    r"|tank|plot|batch|plate|family|fam|household|hh|pair|cluster|school|sch|classroom|teacher"
    r"|clinic|hospital|cent(er|re)|site|village|firm|company|store|country|state|county|district"
    r"|city|station|unit|sub)"
)
_PERIOD = r"(time|days?|weeks?|months?|mos|years?|yrs|duration|durat|dur|length)"
# Durations that are measurements, such as the prothrombin time, and not follow-up times.
_TIMED = r"(thromb|clot|bleed|coagul|refill|react|respon|operat|surg|bypass|sleep|travel|screen)"
_ENDPOINT = r"(os|pfs|dfs|rfs|efs|dss|dfi|pfi|dmfs|surv|survival)"
_EVENT = r"(death|dead|died|event|relapse|recurrence|recur|progression|failure|fail)"

PERSON = re.compile(
    rf"{_PERSON}|(.* )?({_PERSON}|pat|pt) ?{_KEY}|{_KEY} {_PERSON}|mrn|pid|usubjid"
    r"|(nhs|hospital|study|medical record) (no|nr|number)|study id"
)
ID = re.compile(
    r"(.* )?(id|identifier|uuid|guid)|id .*|(full |last |first |sur)?name"
    rf"|(row|record|sample|serial|accession|sample code) ?{_KEY}|row ?names?"
)
# Personal details. Relatives and namesakes share them, so they do not define groups by name alone.
PERSONAL = re.compile(
    r"((home|work|office|mobile|cell|contact|patient|customer|user|client|street|postal|ip|mac"
    r"|e ?mail) )?((tele|cell|mobile)?phone|telefon|tel|fax|e ?mail|ssn|iban|address|surname"
    r"|(ip|ipv[46]|mac) ?addr(ess)?)( ?\d)?"
    r"|(.* )?((tele)?phone|telefon|tel|mobile|fax|contact|account|acct|insurance|policy|member"
    r"|social security|passport|licen[cs]e|card|chart|record|claim|invoice) ?(no|nr|number|nummer)"
    r"|(.* )?(given|family|middle|maiden|nick|fore|first|last|full|user|customer|client|employee"
    r"|student|contact|owner|doctor|physician|surgeon|nurse|mother|father|spouse)( s)? ?name"
)
# These suggest an identifier only if the values are long integers of a fixed width.
NUMBERED = re.compile(
    r"(.* )?(no|nr|num|number|nummer|key|ref|reference|serial|barcode|mobile|phone|contact|account"
    r"|acct|insurance|policy|member|passport|licen[cs]e|card|chart|record|claim|invoice|ticket|nhs"
    r"|social security)"
)
MAGNITUDE = re.compile(
    r"(.* )?(price|cost|value|revenue|sales|turnover|income|salary|wage|profit|budget|balance"
    r"|assets|debt|cap|gdp|usd|eur|pop|population|inhabitants|area|volume|size|bytes|reads|views|cells"
    r"|copies|load)s?( .*)?"
)
NAME_PART = re.compile(r"(first|last|sur) ?name")
UNIT = re.compile(rf"{_UNIT}( ?{_KEY})?|id ?{_UNIT}|dist ?id|(ear )?tag")

DATE = re.compile(r"(.* )?(date|dob|datum|timestamp|datetime)( .*)?")
TIMESTAMP = re.compile(r"(.* )?(seen|admitted|discharged|enrolled|visit|day|time|dt|on|at)|epoch")
BIRTH = re.compile(r".*(birth|born|\bdob\b|\byob\b|geburt).*")
YEAR = re.compile(r"(.* )?(year|yr|jahr|season)( .*)?|time")
TIME_STEP = re.compile(r"t|time|day|week|month|quarter|qtr|hour|period|step|tick|date|time ?step")
CALENDAR = re.compile(r"(.* )?(day|weekday|week|month|quarter|hour|minute|episode|trend)( .*)?")
OCCASION = re.compile(r"age|visit|wave|trial|occasion|session|round|days|weeks|months")

FOLLOW_UP = re.compile(
    rf"(.* )?(follow ?up|fup?|{_ENDPOINT}|{_EVENT}|cens(or)?(ing)?) ?{_PERIOD}( .*)?"
    rf"|(.* )?{_PERIOD} ?(to |until |of )?(last )?(follow ?up|fup?|{_ENDPOINT}|{_EVENT})( .*)?"
    rf"|(.* )?follow ?up|lenfol|tte|ttr|t ?stop|person {_PERIOD}"
    rf"|{_PERIOD} (at risk|survived|observed)"
    rf"|(overall |.* free )?survival|{_ENDPOINT}"
)
DURATION = re.compile(
    rf"([a-z]{{1,2}} ?)?time( ?\d| .*)?|(?!.*{_TIMED}).* time|{_PERIOD}( (to|until) .*)?"
    r"|.* (days|weeks|months)|t ?\d?|tenure|stop|exit|spell"
)
EVENT = re.compile(
    rf"(.* )?({_EVENT}|{_ENDPOINT}|outcome|deceased|alive|survived|failed|relapsed|churn(ed)?"
    r"|(un)?cens(or(ed|ing|ship)?)?\d?)( .*)?"
    r"|(vital |fu ?|[a-z] ?)?stat(us)?( ?\d)?|delta ?\d?|d ?\d"
)
EVENT_STATE = re.compile(r".*(dead|died|deceased|alive|living|censored).*")  # a cell value

CLASS = re.compile(
    r"(.* )?(class|label|type|kind|category|species|cultivar|variety|cluster|group|digit|code"
    r"|diagnosis|subtype)( id)?"
)
AMOUNT = re.compile(
    r"(.* )?(count|score|rating|scale|total|amount|days|weeks|months|years|hours|visits|age)"
    r"( .*)?|(n|num|number|no of) .*"
)


def matches_name(name: object, *patterns: re.Pattern[str]) -> bool:
    """Return whether the words of `name` match any of `patterns` in full."""
    return any(pattern.fullmatch(separate_words(name)) for pattern in patterns)


def is_id_name(name: object) -> bool:
    """Return whether `name` suggests a key or a personal detail, such as a telephone number."""
    return matches_name(name, PERSON, ID, PERSONAL)


def is_key_name(name: object) -> bool:
    """Return whether `name` suggests the key of a person or of a row."""
    return matches_name(name, PERSON, ID)


@lru_cache(maxsize=2**17, typed=True)  # above MAX_COLUMNS, since each name is matched many times
def separate_words(name: object) -> str:
    """Convert a name in any case style to lower-case words separated by spaces."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
