"""The milder part of the table of secrets: ID numbers, e-mail addresses, phones and street addresses."""

from hermes_web.text import secret_checks as checks
from hermes_web.text.secret_syntax import END, IS, NUMBER_END, Rule

_FIRST_CAPITAL = "[A-Z](?<![A-Za-z0-9].)"
_PLACE = r"[A-Z0-9][A-Za-z0-9.'’-]{0,20}"
_STREET = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Square"
    "|Close|Crescent|Parkway|Pkwy|Highway|Hwy|Circle|Gardens|Row|Alley"
)
_FLAT = r"(?:(?:Apt|Apartment|Suite|Ste|Unit|Flat|Floor|Room)\.? |#)#?[A-Za-z0-9-]{1,6}"
_POSTCODE = r"(?:[A-Z]{2},? \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]{2} [A-Z]\d[A-Z] \d[A-Z]\d)"
_HAN_NAME = r"(?:(?![在是于於到至址的住为為往寄])[\u4e00-\u9fff])"
_COUNT = r" ?[\d一二三四五六七八九十百零A-Z-]{1,6} ?"
_INDOORS = rf"(?:{_COUNT}(?:号楼|號樓|号院|栋|棟|幢|座|单元|單元|楼|樓|层|層|室))"


PERSONAL_RULES = (
    Rule(
        "id_number",
        (),
        r"(?=\d)(?<![A-Za-z\d-])(?P<value>(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4})(?![A-Za-z\d-])",
    ),
    Rule(
        "id_number",
        (),
        rf"(?P<value>{_FIRST_CAPITAL}[A-Z]?[0-9]{{6}} ?[(（][0-9A][)）])",
        checks.hong_kong_id,
    ),
    Rule("id_number", (), rf"(?P<value>{_FIRST_CAPITAL}[1289][0-9]{{8}}){END}", checks.taiwan_id),
    # A number that is called an ID is personal even when mistyped, or of a kind with no checksum.
    Rule(
        "id_number",
        ("ssn", "social security", "passport", "hkid", "身份证", "身份證", "身分證", "护照", "護照"),
        r"(?i:(?:ssn|social security|passport|hkid|身[份分][证證]|[护護]照)"
        r"(?: number| no\.?|字?[号號][码碼]?)?"
        rf"(?:{IS}| ?))(?P<value>[A-Z]{{0,2}}\d[\d -]{{4,18}}[\dXx](?:\([\dA]\))?)",
    ),
    Rule(
        "email",
        (),
        r"(?<![A-Za-z0-9._%+-])(?!git@)(?P<value>[A-Za-z0-9._%+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?!png|jpg)[A-Za-z]{2,24})",
    ),
    Rule("phone", ("+",), r"(?<![A-Za-z\d+])(?P<value>\+[1-9](?:\)?[ .-]?\(?\d){7,14})(?!\d)", checks.phone),
    Rule(
        "phone",
        (),
        r"(?=[\d(（])(?<![A-Za-z\d_])(?<!\d[.-])(?P<value>(?:86[ -]?)?[1１][3-9３-９]\d[ -]?\d{4}[ -]?\d{4}"
        r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}|09\d\d-?\d{3}-?\d{3}|07\d{3} \d{6}"
        rf"|(?:0\d{{1,3}}[ -]|[(（]0\d{{1,3}}[)）] ?)\d{{3,4}}[ -]?\d{{4}}){NUMBER_END}(?!-\d)",
    ),
    Rule(
        "phone",
        ("phone", "tel", "mobile", "cell", "call ", "whatsapp", "电话", "電話", "手机", "手機"),
        r"(?i:(?:phone|(?<![a-z])(?:tel\.?|mobile|cell|whatsapp|call \w{1,20} (?:at|on))|电话|電話|手机|手機)"
        rf"(?: number|[号號][码碼]?)?(?:{IS}| ?))(?P<value>\(?\d(?:[ ()-]{{0,2}}\d){{6,14}}){NUMBER_END}",
        checks.phone,
    ),
    Rule(
        "address",
        (),
        rf"(?<![A-Za-z\d.:/-])(?P<value>(?:{_FLAT},? )?\d{{1,5}}[A-Za-z]? (?:{_PLACE} ){{1,4}}"
        rf"(?:{_STREET}){END}(?: [NS][EW]{END})?(?:\.?,? {_FLAT})?"
        rf"(?:\.?,(?: [A-Z][A-Za-z.]{{1,20}}){{1,3}},? {_POSTCODE})?)",
    ),
    Rule(
        "address",
        (),
        rf"(?:(?<!{_HAN_NAME})|(?<=[号號楼樓室]))(?P<value>{_HAN_NAME}{{2,40}}"
        rf"(?:路|街|道|巷|弄|胡同|村)(?:{_COUNT}[段巷弄]){{0,3}}{_COUNT}[号號](?![线線])[楼樓院]?"
        rf"(?:之\d{{1,3}})?(?:{_HAN_NAME}{{0,10}}?{_INDOORS}{{1,4}}(?:\d{{3,4}})?)?"
        rf"|{_HAN_NAME}{{2,40}}(?:小区|小區|花园|花園|公寓|大厦|大廈|苑|邨){_INDOORS}{{1,4}}(?:\d{{3,4}})?)",
    ),
)
