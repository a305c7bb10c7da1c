//! What a text seems to speak of. This is only ever a hint: no verdict rests on it alone.
//!
//! Each list holds fragments between bars, a line for each language or two. They are looked for in
//! the text's lower-case words, so a space at either end of one marks the edge of a word.

use std::sync::LazyLock;

use regex::Regex;

use crate::edge::{ErrorClass, Problem};

const QUOTA: &str = "\
    \x20limit| ratelimit| quota| billing| credit| balance| payment| usage| cap | capped| throttl\
    | too many requests| subscription| allowance| budget| funds| top up|http 429|status 429\
    |error 429|code 429|http 402|status 402|error 402|code 402|resource exhausted|out of tokens\
    |limit |kontingent|guthaben|abrechnung|zahlung|zu viele anfragen|limiet|tegoed|betaling\
    | crédit| factur| paiement| solde| plafond| forfait|trop de requêtes\
    | límite| cuota| saldo| pago | cota | fatur| pagamento| fattur|demasiadas solicitudes\
    |лимит|квот|баланс|оплат|кредит|средств|много запросов|ліміт|коштів|środk|płatno\
    | kota| bakiye| ödeme| sınır|kuota| batas|hạn mức|giới hạn|kvot|gräns\
    |限额|限額|额度|額度|配额|配額|余额|餘額|限流|上限|频率|频繁|欠费|计费|用量|充值\
    |制限|クォータ|残高|請求|課金|クレジット|한도|할당량|잔액|결제|크레딧|사용량\
    |الحصة|الحد |رصيد|सीमा|कोटा|โควต|ขีดจำกัด";

const AUTH: &str = "\
    \x20login| log in | logged out| logged in| sign in | signin| signed out| signed in| authenticat\
    | unauthenticat| reauth| auth | oauth| unauthori| not authori| authorization| credential\
    | api key| apikey| access token| token expired| token has expired| token is invalid\
    | invalid token| session expired| session has expired|http 401|status 401|error 401|code 401\
    |anmeld|angemeldet|authentifi|schlüssel|zugangsdaten|inlog|aanmeld|sleutel\
    |connectez|reconnecter|identifiants|clé api|clé d api|session a expiré|session expirée\
    |sesión|autentica|credencia|clave api|clave de api|sessão|chave d|credenzial|chiave api| accedi\
    |авториз|аутентиф|войдите|войти|ключ|увійд|автентиф|zaloguj|logowan|uwierzyteln\
    |oturum|giriş|kimlik doğrula|autentikasi|đăng nhập|xác thực|logga in\
    |登录|登入|认证|認證|鉴权|授权|密钥|金鑰|凭证|ログイン|サインイン|認証|apiキー|로그인|인증|api 키\
    |تسجيل الدخول|مصادقة|लॉगिन|เข้าสู่ระบบ";

/// Something has gone wrong.
const FAILURE: &str = "\
    \x20error| errno| err | exception| traceback| panic| fatal| fail| crash| broke| went wrong| oops\
    | whoops| couldn t| could not| unable to| timed out| timeout| unavailable| overloaded\
    | not responding| try again| too many requests| rate limited| throttled| unauthori\
    | not logged in| malfunction| not working| unreachable| problem occurred| ran into a\
    |fehler|fehlgeschlagen|schiefge|schief ge|konnte nicht|nicht verfügbar| fout|mislukt|misgegaan\
    | ging iets mis| erreur| échec| échoué|mal passé|mal tourné|impossible de|indisponible\
    | fallo| falló|salió mal|salido mal|no se pudo| erro | falh|deu errado|não foi possível\
    | errore| fallit|andato storto|impossibile\
    |ошибк|сбой|не удалось|не так|сломал|недоступ|помилк|не вдалося|błąd|błęd|nie udało|nie tak\
    | hata|başarısız|ters gitti|kesalahan| gagal| lỗi|thất bại|misslyck|gick fel|virhe|chyba\
    |错误|錯誤|失败|失敗|异常|異常|出错|出錯|故障|超时|エラー|問題が発生|できませんでした\
    |오류|에러|실패|문제가 발생|خطأ|فشل|त्रुटि|विफल|ผิดพลาด|σφάλμα|שגיאה";

/// With a word for a limit or a login, that it has run out.
const LACK: &str = "\
    \x20reached| exceed| used up| exhaust| expired| invalid| insufficient| too low| out of| hit \
    | missing| required| revoked| denied| resets| again| no more| spent| depleted| rejected\
    |erreicht|überschritten|aufgebraucht|erschöpft|abgelaufen|ungültig|bereikt|verlopen\
    |atteint|dépass|épuis|expir|alcanzad|agotad|superad|excedid|caducad|inválid|insuficiente\
    |atingid|esgotad|raggiunt|esaurit|scadut\
    |исчерпан|превышен|достигнут|недостаточно|истек|истёк|закончил|недействит|вичерпан|перевищ\
    |wyczerpan|przekrocz|wygas|aşıldı|doldu|geçersiz| habis|hết \
    |已达|已達|用完|用尽|耗尽|超出|超过|不足|过期|過期|无效|失效|達し|超え|切れ|無効|초과|도달|소진|만료|부족";

/// Phrases that hold one of the words above, and mean something else.
const HARMLESS: &str = "\
    context limit|context length limit|context window limit|token limit|time limit|zeitlimit\
    |recursion limit|memory limit|size limit|character limit|iteration limit|step limit|turn limit\
    |memory usage|cpu usage|context usage|disk usage|load balanc\
    | no errors| 0 errors| errors 0 | no failures| 0 failed| 0 failures| without errors| broker";

/// How providers and their clients word each problem. The first list that fits decides.
const PROBLEMS: [(Problem, &str); 7] = [
    (
        Problem::ContextFull,
        "prompt is too long|prompt too long|maximum context|context length exceeded\
         |exceeds the context|context overflow|input is too long",
    ),
    (
        Problem::Credit,
        "credit balance|insufficient credit|insufficient balance|insufficient funds\
         |insufficient quota|out of credit|more credits|no credit|credits exhausted|billing error\
         |billing problem|billing issue|payment required| top up|余额不足|欠费",
    ),
    (
        Problem::UnknownModel,
        "unknown model|model not found|model was not found|no such model|invalid model\
         |not a valid model|model does not exist|model is not available|model is unavailable\
         |issue with the selected model|model not exist|unsupported model",
    ),
    (Problem::Overload, " overload|at capacity|over capacity|bad gateway|service unavailable"),
    (
        Problem::Unreachable,
        " econnrefused| econnreset| enotfound| eai again| ehostunreach| enetunreach\
         |connection refused|connection error|fetch failed|unable to connect| getaddrinfo\
         |name resolution|dns lookup",
    ),
    (Problem::Unreachable, "certificate verify failed| connect error"),
    (Problem::ProviderHangs, "request timed out|read timeout|read timed out| etimedout"),
];

/// With a word for a failure, that it is the provider's.
const PROVIDER: &str = "\
    \x20provider| model | llm | api | upstream| openai| open ai | anthropic| claude| gemini| ollama\
    | openrouter| open router |anbieter|modell |fournisseur|modèle|proveedor|modelo |провайдер|модел\
    |模型|モデル|모델";

/// An HTTP status that a text names as such.
static STATUS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r" (?:http|status|status code|error|error code|returned) ([45][0-9]{2}) ").ok()
});

/// The problem that it names in a provider's usual words.
pub(crate) fn problem_in(text: &str) -> Option<Problem> {
    let words = Folded::of(text);
    PROBLEMS.into_iter().find(|(_, list)| words.hold(list)).map(|(problem, _)| problem)
}

/// A provider's error may quote the request, which holds what people wrote. That part is cut off.
pub(super) fn before_any_echo(mut error: String) -> String {
    static ECHO: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"\\?["'](?:input|messages|prompt|content)\\?["'] ?:"#).ok());
    if let Some(start) = ECHO.as_ref().and_then(|echo| Some(echo.find(&error)?.start())) {
        error.replace_range(start.., "…");
    }
    error
}

pub(crate) fn status_in(text: &str) -> Option<u16> {
    STATUS.as_ref()?.captures(&Folded::of(text).0)?[1].parse().ok()
}

/// Whether it speaks of both a login and a limit, and so shows neither.
pub(crate) fn is_ambiguous(text: &str) -> bool {
    let words = Folded::of(text);
    words.hold(QUOTA) && words.hold(AUTH)
}

/// Whether it says that a request to a model has failed.
pub(crate) fn blames_provider(text: &str) -> bool {
    let words = Folded::of(text);
    words.hold(PROVIDER)
        && (words.hold(FAILURE) || problem_in(text).is_some() || status_in(text).is_some())
}

/// The class of a canned reply that passes on the error of a provider or another server.
pub(crate) fn outside_cause_in(text: &str) -> Option<ErrorClass> {
    let is_relayed = status_in(text).is_some() || blames_provider(text);
    match problem_in(text) {
        Some(Problem::ContextFull) => is_relayed.then_some(ErrorClass::Context),
        named => obstacle_in(text).or((is_relayed || named.is_some()).then_some(ErrorClass::Other)),
    }
}

/// Whether it speaks of a limit or billing, or else of a login.
pub(crate) fn obstacle_in(text: &str) -> Option<ErrorClass> {
    Folded::of(text).obstacle()
}

/// The class of the error that it seems to report.
pub(crate) fn error_in(text: &str) -> Option<ErrorClass> {
    let words = Folded::of(text);
    match words.obstacle() {
        Some(class) if words.hold(LACK) => Some(class),
        class => words.hold(FAILURE).then(|| class.unwrap_or(ErrorClass::Other)),
    }
}

/// A text's words in lower case, with a space around each. `RateLimitError` is three.
struct Folded(String);

impl Folded {
    fn of(text: &str) -> Self {
        let (mut words, mut before) = (String::from(" "), ' ');
        for sign in text.chars() {
            // The vowel signs of the Indic scripts and Thai are no letters to Unicode.
            let in_a_word = sign.is_alphanumeric() || ('\u{900}'..='\u{e7f}').contains(&sign);
            let begins_anew = before.is_lowercase() && sign.is_uppercase();
            if (!in_a_word || begins_anew) && !words.ends_with(' ') {
                words.push(' ');
            }
            if in_a_word {
                words.extend(sign.to_lowercase());
            }
            before = sign;
        }
        words.push(' ');
        for phrase in HARMLESS.split('|') {
            if words.contains(phrase) {
                words = words.replace(phrase, " ");
            }
        }
        Self(words)
    }

    fn hold(&self, list: &str) -> bool {
        list.split('|').any(|fragment| self.0.contains(fragment))
    }

    fn obstacle(&self) -> Option<ErrorClass> {
        let lists = [(QUOTA, ErrorClass::Quota), (AUTH, ErrorClass::Auth)];
        lists.into_iter().find(|(list, _)| self.hold(list)).map(|(_, class)| class)
    }
}

#[cfg(test)]
mod tests {
    use super::ErrorClass::{Auth, Other, Quota};
    use super::*;

    #[test]
    fn an_error_is_classed_in_many_languages() {
        for (text, class) in [
            ("This plan's usage cap is used up. Back in 35 min.", Quota),
            ("LLM call failed: RateLimitError", Quota),
            ("You've hit your limit · resets 3pm", Quota),
            ("Dein Nutzungslimit ist erreicht.", Quota),
            ("Crédit épuisé, réessayez demain", Quota),
            ("Лимит запросов исчерпан", Quota),
            ("额度已用完，请稍后再试", Quota),
            ("利用制限に達しました", Quota),
            ("Invalid API key. Please run /login", Auth),
            ("Tu sesión ha caducado", Auth),
            ("로그인이 만료되었습니다", Auth),
            ("Something broke while I ran that command", Other),
            ("Oops: ModuleNotFoundError (ref 81f3)", Other),
            ("RecursionError: recursion limit exceeded", Other),
            ("Context limit exceeded: request failed", Other),
            ("Ein Fehler ist aufgetreten", Other),
            ("エラーが発生しました", Other),
        ] {
            assert_eq!(error_in(text), Some(class), "{text}");
        }
    }

    #[test]
    fn everyday_replies_speak_of_no_error() {
        for text in [
            "pong",
            "pong! 0 errors, memory usage 41%",
            "Your balance is 429 credits",
            "Log in at the portal to see it",
            "I can't wait!",
            "",
        ] {
            assert_eq!(error_in(text), None, "{text}");
        }
        for text in ["⌛ On it, 429 s so far", "Unlimited delimiter", "Working (time limit 9 min)"]
        {
            assert_eq!(obstacle_in(text), None, "{text}");
        }
    }

    #[test]
    fn no_list_holds_a_fragment_that_is_in_every_text() {
        for list in [QUOTA, AUTH, FAILURE, LACK, HARMLESS] {
            assert!(list.split('|').all(|fragment| fragment.trim().len() > 2));
        }
    }
}
