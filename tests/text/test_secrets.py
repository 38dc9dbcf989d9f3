import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hermes_web.text.secret_rules import RULES
from hermes_web.text.secrets import KINDS, MASK, _apply_rules, find, mask
from tests.support.hermes import Hermes


def invented(length, alphabet="q7Zt2Lm9Xc4Vb8Nk3Rw6Hd"):
    return (alphabet * length)[:length]


def found(text, **options):
    return [(secret.kind, text[secret.start : secret.end]) for secret in find(text, **options)]


HEX = invented(32, "9f3a7c1e5b")
UUID = "-".join([HEX[:8], HEX[8:12], HEX[12:16], HEX[16:20], HEX[20:]])
KEYS = {
    "Anthropic": "sk-" + "ant-api03-" + invented(40) + "_-" + invented(50),
    "OpenAI": "sk-" + "proj-" + invented(48),
    "OpenRouter": "sk-" + "or-v1-" + HEX * 2,
    "DeepSeek": "sk-" + HEX,
    "GitHub": "ghp" + "_" + invented(36),
    "GitHub fine-grained": "github" + "_pat_" + invented(22) + "_" + invented(59),
    "GitLab": "glpat" + "-" + invented(20),
    "AWS": "AK" + "IA" + invented(16).upper(),
    "Google": "AI" + "za" + invented(35),
    "Slack": "xox" + "b-1234567890-1234567890-" + invented(24),
    "Stripe": "sk" + "_live_" + invented(24),
    "Hugging Face": "hf" + "_" + invented(34),
    "Groq": "gsk" + "_" + invented(52),
    "Feishu": "t-" + "g1044" + invented(35),
    "Aliyun": "LT" + "AI" + invented(20),
    "Tencent": "AK" + "ID" + invented(32),
    "JWT": ".".join(["ey" + "J" + invented(30), "ey" + "J" + invented(60), invented(43)]),
}
CARD = "6222 0212 3456 7890 128"
CHINESE_ID = "11010519491231" + "002X"

# Each is a sentence with `{}` for the value, and the value.
NAMED_KEYS = [
    ("Cookie: sessionid={}", HEX),
    ("Cookie: SESSDATA={}", f"8a7b6c5d%2C1735689600%2Cab12c*c1; bili_jct={HEX}"),
    ("curl -H 'cookie: lang={}' localhost", f"en; _gh={invented(24)}=="),
    ("B站的 SESSDATA 是 {}", "8a7b6c5d%2C1735689600%2Cab12c*c1"),
    ("SERVICE_API_KEY={}\nNEXT=1", HEX),
    ("key SOME_OTHER_SERVICE_TOKEN={}", HEX),
    ('{{"accessToken": "{}"}}', invented(24)),
    ("**API key:** `{}`", "abcd1234"),
    ("api_key: {}", "qzlmxcvb" * 2),
    ("The token for the staging server is {}.", UUID),
    ("aws_secret_access_key = {}", invented(20) + "/+" + invented(18)),
    ("Authorization: Bearer {}", invented(30)),
    ("Authorization: Basic {}", "dXNlcjpodW50" + "ZXIy"),
    ("https://maps.test/v1?key={}&zoom=3", HEX),
    ("https://hooks.slack" + ".com/services/{}", "T0A1/B0A2/" + invented(24)),
    ("https://open.feishu.cn/open-apis/bot/v2/hook/{}", UUID),
    ("https://api.telegram.org/bot1234567890:{}/getMe", "AA" + invented(33)),
    ("飞书的app_secret是{}，别外传", invented(32)),
    ("高德地图密钥：{}。", HEX),
    ("金鑰為{}", HEX),
    ("Image service: FAL_KEY={}", UUID + ":" + HEX),
    (
        "Authorization: Bearer {} for the feed",
        "A" * 21 + invented(20) + "%2B" + invented(20) + "%3D" + invented(9),
    ),
    ("Authorization: Bearer {}", "12|" + invented(40)),
    ("BOT_TOKEN={}", "81234:" + invented(30)),
    ("SECRET_KEY = '{}'", "k3(x9!m2#v7q@4z)w8^n1$b5*r6t0y"),
    ("API key:\n\n```\n{}\n```", HEX),
    ("git clone https://{}@git.test/a.git", HEX),
    ("| Service | API key |\n|---|---|\n| maps | `{}` |", HEX),
    ("智谱的key改成了{}", HEX + "." + invented(16)),
]
PASSWORDS = [
    ("The password for the staging Postgres database on the office server is {}", "Lng5!Sent9"),
    ("The password that we use for the old NAS in the hall cupboard: {}", "orchard2024"),
    ("ssh root@10.0.0.2 (pass {})", "Ssh7Pass!"),
    ("NAS, user mira pw {}", "Orchard24x"),
    ("邮箱授权码 {}", "kxmvbtqzrwplhdja"),
    ("郵箱授權碼{}，別外傳", "KXMVBTQZRWPLHDJA"),
    ("The password is {}.", "hunter2"),
    ("The wifi password is {}, on the fridge.", "sunflower"),
    ("Her password for the NAS was changed to {} last week", "Tr0ub4dor&3"),
    ('Passphrase: "{}"', "correct horse battery staple"),
    ("Password (router): {}", "Xk3(9a!"),
    ("The password is {}", "supersecret"),
    ("DB_PASS={}\nDB_USER=app", "s3cr3t!"),
    ("Server=db;Pwd={};Database=app", "s3cr3t"),
    ("user: admin pass: {}", "hunter2"),
    ("login admin, password {} on port 22", "password123"),
    ("sshpass -p '{}' ssh nas", "hunter2"),
    ("curl -s -u admin:{} http://nas.test", "hunter2"),
    ("postgres://app:{}@db.test/orchard", "p@ss:w0rd"),
    ("redis://:{}@cache", "sunflower"),
    ("The door PIN is {}.", "4821"),
    ("数据库密码是{}，每月更换", "Abc@1234"),
    ("密碼：{}", "sunflower"),
    ("账号admin密码{}登录", "123456"),
    ("路由器密码已经改为 {}。", "qwer!234"),
    ("口令是「{}」", "芝麻开门"),
    ("QQ邮箱的授权码是{}。", "qzlmxcvb" * 2),
    ("NAS 登录：admin / {}", "Tuanzi@2023"),
    ("login is admin:{}", "Gr33nApple!"),
    ("Grafana credentials: mira / {} (read only)", "orchard77"),
    ("Username/password: mira/{}", "sunflower"),
    ("账号密码：liwei / {}，别改", "123456"),
    ("後台帳號 li@mail.test／{}", "Abc#2024"),
    ("The router takes admin/{}.", "Xk39pLm2"),
    ("Wi-Fi: Orchard-5G / {}", "plum#tree9"),
    ("Log in as mira with {} today", "Gr33nApple"),
    ("Use {} as the root password.", "Gr33nApple!"),
    ("{} 是路由器的密码", "Tuanzi@2023"),
    ("I changed the password to {} yesterday", "plum4tree"),
    ("密码统一用的是{}", "plum4tree"),
    ("密码是{}。", "团子2023"),
    ("密码为：\n{}\n请保存", "Tuanzi@2023"),
    ("The password is:\r\n\r\n  `{}`\r\n", "plum4tree"),
    ("**Password:** **{}**", "plum4tree"),
    ("password: {}", "it's\\4:a%20b"),
    ("Passphrase: {}", "maple otter violin harbour"),
    ("mysql -h db -u root -p{} orchard", "S3cretPass99"),
    ("mysqldump -u root \\\n  -p'{}' orchard", "two words"),
    ("redis-cli -h cache -a {} ping", "R3disPw2024"),
    ("mongosh -u app -p {}", "sunflower"),
    ("docker login -u mira -p {} registry.test", "plum4tree"),
    ('sqlcmd -S db -U sa -P "{}"', "Plum;4tree"),
    ("wget --password {} ftp://files.test", "sunflower"),
    ("ldapsearch -D cn=admin -w {} -b dc=test", "plum4tree"),
    ("unzip -P {} a.zip", "plum4tree"),
    ("smbclient //nas/share -U mira%{}", "plum4tree"),
    ("sqlplus scott/{}@orcl", "tiger22"),
    ("echo '{}' | sudo -S reboot", "plum4tree"),
    ("echo 'mira:{}' | chpasswd", "plum4tree"),
    ("CREATE USER app IDENTIFIED BY '{}';", "sunflower"),
    ("ALTER ROLE app WITH PASSWORD '{}';", "sunflower"),
    ("requests.get(url, auth=('mira', '{}'))", "plum4tree"),
    ("<password>{}</password>", "sunflower"),
    ("app:{}@tcp(db:3306)/orchard", "plum4tree"),
    ("smtp://mira@mail.test:{}@mail.test", "p%40ss4"),
    ("| Host | User | Password |\n|---|---|---|\n| nas | mira | {} |\n| pi | pi | - |", "sunflower"),
    ("| 项目 | 值 |\n|---|---|\n| 密码 | {} |\n| 型号 | DS920plus |", "Tuanzi@2023"),
    ("site,user,password\nnas,mira,{}", "plum4tree"),
    ("Gmail app password: {} (mail only)", "qzlm xcvb nkrw hdtp"),
]
PERSONAL = [
    ("phone", "手机是{}，晚上打", "13812345678"),
    ("phone", "请拨{}。", "+86 138-1234-5678"),
    ("phone", "办公室{}转2", "010-62345678"),
    ("phone", "聯絡{}", "0912-345-678"),
    ("phone", "電話：{}", "9123 4567"),
    ("phone", "Reach her on {}.", "(415) 555-0132"),
    ("phone", "(or {})", "+44 20 7946 0958"),
    ("phone", "Phone number is {}", "4155550132"),
    ("email", "邮箱是{}哦", "li.wei+home@mail.example.cn"),
    ("email", "Write to <{}>.", "mira@example.org"),
    ("address", "Lives at {} since May.", "742 Evergreen Terrace, Apt 4B, Springfield, IL 62704"),
    ("address", "Send it to {}.", "221B Baker Street, London NW1 6XE"),
    ("address", "用户住在{}，周末在家", "北京市朝阳区建国路88号3号楼2单元501室"),
    ("address", "地址：{}", "台北市大安區忠孝東路四段170巷6弄22號5樓"),
    ("address", "快递寄到{}", "阳光小区12栋302"),
    ("id_number", "His number is {}.", "078-05-1120"),
    ("id_number", "香港{}號", "A123456(3)"),
    ("id_number", "字號{}。", "A123456789"),
    ("id_number", "护照号码是{}", "E12345678"),
    ("id_number", "身份证号：{}", "110105194912310021"),
]


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
@pytest.mark.parametrize("sentence", ["{}", "Use {}.", "请用{}访问", "İİ 😀\r\n`{}`", "API_KEY={}"])
def test_a_vendors_key_is_found_wherever_it_stands(sentence, key):
    assert found(sentence.format(key)) == [("api_key", key)]


@pytest.mark.parametrize("before", ["\n", "是", 'key: "'])
def test_a_key_is_found_in_the_json_of_a_tool_call(before):
    assert found(json.dumps({"content": before + KEYS["OpenAI"] + "\n"})) == [("api_key", KEYS["OpenAI"])]


@pytest.mark.parametrize(("sentence", "value"), NAMED_KEYS)
def test_a_key_with_no_prefix_is_found_by_its_name(sentence, value):
    assert found(sentence.format(value)) == [("api_key", value)]


@pytest.mark.parametrize(("sentence", "value"), PASSWORDS)
def test_a_password_is_found_in_prose_settings_and_addresses(sentence, value):
    assert found(sentence.format(value)) == [("password", value)]


@pytest.mark.parametrize("value", ["８８６６２３", "Ｋｏｂ２２４＃ｑ", "Kob２２４－７q"])
def test_a_password_typed_in_full_width_is_found(value):
    assert found(f"门锁密码是{value}，别告诉别人。") == [("password", value)]


@pytest.mark.parametrize("newline", ["\n", "\r\n    ", "\\n", " ", "\n    12|"])
@pytest.mark.parametrize("ending", ["-----END RSA PRIVATE " + "KEY-----", ""], ids=["whole", "cut short"])
def test_the_body_of_a_private_key_is_found(newline, ending):
    body = newline.join([invented(64), invented(64), "Qw==" if ending else invented(30)])
    text = newline.join(["-----BEGIN RSA PRIVATE " + "KEY-----", body, ending, "and then"])
    assert found(text) == [("private_key", body)]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bank_card", CARD),
        ("bank_card", CARD.replace(" ", "")),
        ("bank_card", "4111-1111-" + "1111-1111"),
        ("bank_card", "3782 822463 " + "10005"),
        ("bank_card", "４１１１" + "１" * 12),
        ("chinese_id", CHINESE_ID),
        ("chinese_id", "110105 19491231 " + "002x"),
    ],
)
def test_a_long_number_counts_only_with_the_right_check_digit(kind, value):
    assert found(f"号码{value}请保密") == found(f"No. {value} 12/27") == [(kind, value)]
    assert found(f"号码{value[:-1]}7请保密") == []


@pytest.mark.parametrize(("kind", "sentence", "value"), PERSONAL)
def test_personal_details_are_found_only_on_request(kind, sentence, value):
    assert found(sentence.format(value)) == []
    assert found(sentence.format(value), personal=True) == [(kind, value)]


@pytest.mark.parametrize(
    "text",
    [
        "API_KEY=$OPENAI_API_KEY token: ${GITHUB_TOKEN} password: <your-password> password={{ vault_pw }}",
        "sk-" + "x" * 40,
        "sk-ant-... or ghp_" + "X" * 36 + " or AKIA" + "IOSFODNN7EXAMPLE",
        "api_key: your-api-key-here-1234, password: changeme, password: ********",
        "https://user:password@host and https://x:${TOKEN}@host and http://localhost:8080/a@b",
        "sk-learn-compatible-estimators and task-1234567890abcdef1234 and disk-usage-report-2026-01",
        "The password is stored in the vault. The password is wrong. A password is required.",
        "The password is in 1Password. Uses a password manager. First pass: cleanup",
        "password = getpass()\npassword: str\npassword=args.password\nPWD=/srv/app\npassword=db_password",
        "密码在1Password里。密码是1Password生成的。密码是必填项，密码长度12位。",
        "max_tokens: 4096, token: user_profile_settings_v2, key: AbstractSingletonProxyFactory",
        f"public key: {invented(40)}, cache key {HEX}, commit {HEX}, id {UUID}",
        f"https://files.test/a.png?alt=media&token={UUID}",
        "The key is ~/.config/orchard2/deploy4key and the token is /run/secrets/a1b2c3d4e5",
        "Sent at 1767225600000, id 1234567890123456785, ratio 0.4111111111111111",
        "-----BEGIN PRIVATE " + "KEY-----\n...\n-----END PRIVATE KEY-----",
        "On 2026-01-15 at 10:30, v1.2.3 on 192.168.100.200 moved +4.0767416621 in order 202601150001",
        "git@github.com:a/b.git, logo@2x.png, react@18.2.0, A123456(4), A123456788",
        "mysql -u root -p orchard; mysql -p$MYSQL_PWD; mysql -p<password>; mysql -pPASSWORD; mkdir -p build2",
        "docker run --name mongo -p 27017:27017 mongo:7 && ssh -p 2222 nas && redis-cli -a $REDIS_PASSWORD",
        "Pass the --password flag, or use --password-stdin. The --password option is unsafe.",
        "Login page: auth/v2, login at 10:30, account: mira/Orchard2.git, user/Profile2.tsx, root:www-data",
        "The user likes Qwen/Qwen2.5-7B and meta-llama/Llama3, ssh nas:2222, login via OAuth2 / OpenID",
        "用户使用 Python3 / TypeScript5，登录方式：SSO / OAuth2，账号在 github.com/Mira2024",
        "if not password:\n    return None\npassword:\n  type: string\nPassword:\nStep2 follows here",
        "| Field | Type |\n|---|---|\n| password | varchar(64) |\n| token | string |",
        "| User | Password |\n|---|---|\n| mira | required |\n| li | <password> |",
        "The passphrase is kept with the lawyer. SHA256 is the hash of the password. 密码是至少12位",
        "Cookie: theme=dark; lang=zh-CN. Cookie: session=<your-session-id>; cookie = jar.get(name2)",
        "Set-Cookie: id=1; Path=/; Domain=accounts.orchard.test; Max-Age=31536000; SameSite=Strict",
        "Then pass Float32Array to it, pass react@v18 on, and let the second pass Base64Encode it.",
        "The password for the wiki is in the vault and the server that we use is Ubuntu22",
        "The password for the wiki was lost. The new host for all of it is Orchard22",
        "Password hashing changed from SHA256 to Argon2id. The password changed from weak to strong.",
        "授权码 authorization 流程，密码从8位改为12位",
        "坐地铁2号线，走这条路3天，知道5号开会。",
    ],
)
def test_placeholders_code_and_ordinary_words_are_left_alone(text):
    assert found(text, personal=True) == []


@pytest.mark.parametrize(
    "sentence",
    [
        "Gitea password was changed from {} to {}",
        "Changed the password for the office router from `{}` to `{}`.",
        "密码从 {} 改为 {}",
        "密碼已由{}換成{}了",
    ],
)
def test_both_values_of_a_changed_password_are_found(sentence):
    values = ["Old1Pass!x", "new2pass"]
    assert found(sentence.format(*values)) == [("password", value) for value in values]


def test_masking_keeps_a_vendors_prefix_and_nothing_else_of_a_value():
    text = f"用{KEYS['Anthropic']}，密码是sk-12。卡号{CARD}，找mira@example.org"
    assert mask(text) == f"用sk-{MASK}，密码是{MASK}。卡号{MASK}，找mira@example.org"
    assert mask(text, personal=True).endswith(f"找{MASK}")


def test_a_secret_that_overlaps_a_personal_detail_is_still_a_secret():
    (secret,) = find("https://app:hunter2@db.example.org/x", personal=True)
    assert (secret.kind, secret.personal, str(secret.label)) == ("password", False, "Password")


def test_every_kind_has_a_rule_and_a_label():
    assert {rule.kind for rule in RULES} == set(KINDS)


SENTENCES = [sentence.format(value) for *_, sentence, value in [*NAMED_KEYS, *PASSWORDS, *PERSONAL]]
PIECES = st.sampled_from([*SENTENCES, *KEYS.values(), CARD, CHINESE_ID]) | st.text(max_size=5)


@settings(max_examples=300)
@given(st.lists(PIECES, max_size=6).map("".join), st.booleans())
def test_findings_are_in_order_and_never_overlap(text, personal):
    edges = [0, *(at for s in find(text, personal=personal) for at in (s.start, s.end)), len(text)]
    assert all(one <= other for one, other in pairwise(edges))


@pytest.mark.parametrize("sentence", SENTENCES)
def test_masked_text_holds_nothing_more_to_find(sentence):
    assert found(mask(sentence, personal=True), personal=True) == []


@pytest.mark.parametrize(
    "filler", ["key_", "sk-", "eyJ", "1 ", "://a:", "password: ", "路", "login a/", "mysql -", "|pwd|\n"]
)
def test_a_key_is_found_after_a_long_run_of_near_misses(filler):
    text = "api_key=" + filler * (200_000 // len(filler)) + "9\n" + KEYS["GitHub"]
    assert found(text)[-1] == ("api_key", KEYS["GitHub"])


def test_the_skills_that_hermes_installs_raise_at_most_five_findings():
    files = [file for file in (Hermes("0.15.2").bin.parent / "skills").rglob("*") if file.is_file()]
    assert sum(file.name == "SKILL.md" for file in files) > 80
    findings = [(file.name, one) for file in files for one in found(file.read_text("utf-8", "replace"))]
    assert len(findings) <= 5, findings


PIECES = [
    *sorted({cue for rule in RULES for cue in rule.cues}),
    *KEYS.values(),
    *("Tr0ub4dor&3x", "4111 1111 1111 1111", "378282246310005", "11010519491231002X", "13812345678"),
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " ", ": ", "=", " | ", "\n"]))))
def test_choosing_rules_by_their_cues_finds_all_that_trying_every_rule_does(pieces):
    text = "".join(piece + gap for piece, gap in pieces)
    every = range(len(RULES))
    usual = [number for number in every if not KINDS[RULES[number].kind].personal]
    assert find(text) == _apply_rules(usual, text, text.lower())
    assert find(text, personal=True) == _apply_rules(every, text, text.lower())
