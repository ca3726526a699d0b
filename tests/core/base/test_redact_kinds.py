"""Each way in which a secret is given. § stands for it, and every value is made up."""

import json

import pytest

from rematch_core.base.redact import name_from, prints_secret, redact

WORD = "zebra" + "fish"
MIXED = "Plum" + "7tree!x"
RANDOM = "q7Zk" + "2Lw9" + "Xv4B" + "n8Rt" + "c3Hy" + "Jm5d"


def lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


BY_OPTION = lines(r"""
mysqldump --single-transaction -u root -p§ shop
docker exec db mysql -h 127.0.0.1 -P 3306 -uroot -p'§' -e "select 1"
mysqldump \⏎  --quick \⏎  -p§ shop
redis-cli -a § ping
redis-cli -h cache -p 6379 AUTH §
mongosh --host db -u app -p § shop
docker login -u me -p § registry.example.com
sqlcmd -S db -U sa -P "§"
sshpass -p § ssh host
ldapsearch -x -D cn=admin -w § uid=me
keytool -list -storepass §
openssl pkcs12 -export -passout pass:§
htpasswd -cb users me §
smbclient //nas/share -U me%§
gh secret set DEPLOY --body §
kubectl create secret generic db --from-literal=url=§
podman login quay.io -u me -p=§
net use Z: //nas/share /user:me §
aws configure set aws_secret_access_key §
""")
BY_PIPE = lines(r"""
echo § | sudo -S ls
echo "§" | sudo -k -S apt update
printf '%s\n' '§' | docker login -u me --password-stdin
echo § | npx wrangler secret put KEY
cat <<EOF | sudo -S ls⏎§⏎EOF
sudo -S ls <<< "§"
gh auth login --with-token <<EOF⏎§⏎EOF
""")
BY_ENVIRONMENT = lines(r"""
SSHPASS=§ sshpass -e ssh host
REDISCLI_AUTH=§ redis-cli
ENV DB_PASSWORD §
set -gx API_TOKEN §
${DB_PASSWORD:-§}
""")
IN_SQL = lines(r"""
create user a identified by '§';
ALTER USER a IDENTIFIED WITH mysql_native_password BY '§';
CREATE ROLE a LOGIN PASSWORD '§';
alter user a password '§'
SET PASSWORD FOR 'a'@'%' = '§';
INSERT INTO users (name, password) VALUES ('a', '§');
CREATE USER a IDENTIFIED BY §;
""")
IN_CONFIGURATION = lines(r"""
requirepass §
smtp_password = §
let pwd = "§";
"adminPassword": { "value": "§" }
storePassword '§'
#define WIFI_PASSWORD "§"
if (password === "§") {
define('DB_PASSWORD', '§');
os.getenv("DB_PASSWORD", "§")
process.env.JWT_SECRET || '§'
source.setPassword("§");
requests.get(url, auth=("me", "§"))
{ user: 'me', pass: '§' }
<add key="Password" value="§" />
{"name": "DB_PASSWORD", "value": "§"}
variable "db_password" {⏎  default = "§"⏎}
app:§@tcp(db:3306)/shop
password: |⏎  §⏎port: 1
""")
IN_PROSE = lines(r"""
remember: staging password is §
the password for the staging db is §, thanks
my api key: §
I changed the password to §
user admin, password §
use the password § to log in
Try the staging password "§" to connect.
sign in as admin with the password §.
use § as the password
мой пароль — §
das Passwort ist § und bleibt so
contraseña: §
la contraseña de staging es §.
le mot de passe : §
a senha do banco é §
пароль от базы: §
密码：§
資料庫密碼是§，請登入
パスワードは§です
비밀번호는 §입니다
password：§
""")
PLACES = BY_OPTION + BY_PIPE + BY_ENVIRONMENT + IN_SQL + IN_CONFIGURATION + IN_PROSE
RANDOM_PLACES = lines(r"""
§
log in with admin / §
here is the token:⏎§
el token de acceso es §
令牌：§
mapsKey = "§"
vault login §
k3s agent -t § --server x
the secret I made yesterday is §
""")
ORDINARY = lines(r"""
the session token is base64url, never hex
the password is hashed, never stored
the password is stored in the vault
the password is wrong.
the password field is hidden
use the password field to log in
use the password manager to sign in
use the password grant to authenticate
enter the password again to unlock
use the password provided to log in
use the password from the vault to log in
log in with the password form.
log in with the password below
never use email as the password
use $DB_PASS as the password
use bcrypt for the password
use 3f786850e387550fdab836ed7e6dc881de23001b to reproduce the login bug
the api key is missing
the token is HS256-signed
the key is ed25519
the password is argon2id
the password is in 1Password
never log the password or the api key
das Passwort ist falsch
la contraseña es obligatoria
le mot de passe est invalide
a senha é obrigatória
密码是必填的
la clave es simplicidad.
fill in the username and password entries (both)
llm --max-token 4096
密码是bcrypt加密的
mysql -u root -p shop
docker run --name mysql -p3306:3306 mysql
docker run --name mongo -p 27017:27017 mongo
mkdir -p login && ssh -p 2222 host
echo "$TOKEN" | docker login --password-stdin
echo y | sudo apt install jq
echo done | tee log
/Users/jB2/Q3/B2B/v2App/x86/e2e/i18n
- [Shard Key Choice](21-shard-key-choice.md)
story key: `2-2-seed-the-changelog`
echo "ok" | grep login
use --password-stdin, not --password
the cache key is user-profile-v2
select value from kv where key = 'row:17155ce2-0000-4d9f-a28e-06512cf00000'
3f786850e387550fdab836ed7e6dc881de23001b
AbstractSingletonProxyFactoryBean2Test
""")


@pytest.mark.parametrize("secret", [WORD, MIXED, RANDOM])
@pytest.mark.parametrize("place", PLACES, ids=ascii)
def test_the_secret_goes_and_the_rest_stays(place, secret):
    assert redact(place.replace("§", secret)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize("place", BY_OPTION + BY_PIPE + IN_SQL, ids=ascii)
def test_a_redacted_command_is_left_alone(place):
    clean = place.replace("§", "[REDACTED]")
    assert redact(clean) == clean


@pytest.mark.parametrize("place", RANDOM_PLACES, ids=ascii)
def test_a_random_value_needs_less_of_a_sign(place):
    assert redact(place.replace("§", RANDOM * 2)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize(
    "place", ["tool --password §", "setPassword('§')", "the token is §", "mapsKey=§"]
)
def test_a_long_secret_goes_to_its_end(place):
    assert redact(place.replace("§", RANDOM * 40)) == place.replace("§", "[REDACTED]")


@pytest.mark.parametrize("length", [32, 40, 64])
@pytest.mark.parametrize("place", ["use § to authenticate", "log in with `§`", "the token is §"])
def test_hex_goes_where_the_sentence_makes_it_a_credential(place, length):
    secret = ("9f3a" + "07c1") * (length // 8)
    assert redact(place.replace("§", secret)) == place.replace("§", "[REDACTED]")


def test_a_kubernetes_secret_loses_its_data():
    manifest = f"kind: Secret\nmetadata:\n  name: db\nstringData:\n  url: {WORD}\ntype: Opaque\n"
    assert redact(manifest).endswith("name: db\nstringData:\n  [REDACTED]\ntype: Opaque\n")


def test_a_command_inside_json_loses_its_secret():
    assert WORD not in redact(json.dumps({"command": f'echo "{WORD}" | sudo -S ls'}))


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_talk_about_secrets_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "command",
    lines(r"""
gh auth token
cd app && gcloud auth print-access-token | head -1
aws ecr get-login-password --region eu-west-1
kubectl -n shop get secret db -o yaml
op read op://vault/item/field
security find-generic-password -s db -w
terraform output -raw url
echo $DEPLOY_TOKEN
printenv API_KEY
env | sort
ssh host 'fly auth token'
"""),
)
def test_commands_that_print_a_secret_are_known(command):
    assert prints_secret(command)


@pytest.mark.parametrize(
    "command",
    lines(r"""
gh auth status
grep -rn token src
git commit -m "call gh auth token"
pnpm test password
env CI=1 make
set -e
printenv PATH
echo "${API_KEY:+set}"
echo $MAX_TOKENS
"""),
)
def test_other_commands_are_not_taken_for_them(command):
    assert not prints_secret(command)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"staging password is {WORD}", "staging password"),
        (f"staging password {WORD} works for all", "staging password"),
        (f"the door token is {WORD}", "the door token"),
        (f"sign as {MIXED} or me@example.com", "sign as or"),
        ("keep the token budget in utf8 files small", "keep the token budget in utf8"),
    ],
)
def test_a_name_has_only_checked_words(text, name):
    assert name_from(text) == name


@pytest.mark.parametrize("name", ["password", "senha", "contraseña", "passwort", "psk"])
@pytest.mark.parametrize(
    "form",
    ['if {} == "zebrafish":', 'client.{}("zebrafish")', '#define {} "zebrafish"', "{} = zebrafish"],
)
def test_every_form_knows_every_name_for_a_password(name, form):
    assert "zebrafish" not in redact(form.format(name))
