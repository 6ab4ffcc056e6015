"""Keys that show by their shape who issued them."""

# A match is extended to the end of its word, so a pattern gives only a least length.
PATTERNS = {
    "age-key": r"AGE-SECRET-KEY-1[A-Z\d]{50}",
    "airtable-token": r"pat[[:alnum:]]{14}\.[a-f\d]{64}",
    "anthropic-key": r"sk-ant-[\w-]{24}",
    "artifactory-token": r"AKCp[[:alnum:]]{60}|cmVmdGtu[[:alnum:]]{50}",
    "atlassian-token": r"AT[AC]TT3[\w=-]{40,}|ATBB[[:alnum:]]{28}",
    "aws-key": r"A(?:KI|SI|BI|CC)A[A-Z\d]{16}\b|(?:ABSK|IQoJb3JpZ2lu|FwoGZXIvYXdz)[[:alnum:]+/]{60,}=*",
    "azure-key": r"[\w~.-]{3}\dQ~[\w~.-]{30,33}[\w~-]|[[:alnum:]]{52}JQQJ9[[:alnum:]]{20}",
    "databricks-token": r"dapi[a-f\d]{32}",
    "digitalocean-token": r"do[opr]_v1_[a-f\d]{64}",
    "discord-token": r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27}",  # an id in base64, a time and a signature
    "discord-webhook": r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40})",
    "docker-token": r"dckr_[op]at_[\w-]{20}",
    "doppler-token": r"dp\.(?:pt|st|sa|ct)\.(?:[\w-]+\.)?[[:alnum:]]{40}",
    "github-token": r"github_pat_\w{40}|gh[pousr]_[[:alnum:]]{30}",
    "gitlab-token": r"gl(?:pat|dt|ft|rt|cbt|ptt|oas|soat|imt|agent)-[\w-]{20,}(?:\.\w{2}\.\w{9})?|GR1348941[\w-]{20}",
    "google-key": r"AIza[\w-]{35}|GOCSPX-[\w-]{24}|ya29\.[\w.-]{30,}\w|1//0[\w-]{40}|AAAA[\w-]{7}:APA91b[\w-]{100}",
    "grafana-token": r"glsa_\w{32}|glc_[[:alnum:]+/]{32,}=*",
    "groq-key": r"gsk_[[:alnum:]]{40}",
    "heroku-key": r"HRKU-[\w-]{36}",
    "huggingface-token": r"(?:hf|api_org)_[[:alnum:]]{30}",
    "jwt": r"eyJ[\w-]{8,}=*\.[\w-]*=*(?:\.[\w+/-]+=*){1,3}|eyJ[\w-]{8,}=*\.eyJ[\w-]{8}",  # `eyJ` is `{"` in base64
    "keepwell-key": r"(?:mk_live|kw_[ar]t)_[\w-]{24}",
    "linear-key": r"lin_(?:api|oauth)_[[:alnum:]]{32}",
    "mailchimp-key": r"[a-f\d]{32}-us\d",
    "mailgun-key": r"key-[a-z\d]{32}\b|[a-f\d]{32}-[a-f\d]{8}-[a-f\d]{8}\b",
    "meta-token": r"EAA[[:alnum:]]{80}",
    "notion-token": r"(?:ntn|secret)_[[:alnum:]]{40}",
    "npm-token": r"npm_[[:alnum:]]{36}",
    "openai-key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{20}|[[:alnum:]]{20}T3BlbkFJ|[[:alnum:]]{48})",
    "pypi-token": r"pypi-AgE[\w-]{40}",
    "sendgrid-key": r"SG\.[\w-]{16,32}\.[\w-]{32}",
    "sentry-token": r"sntry[su]_[\w+/=]{40,}",
    "shopify-token": r"shp(?:at|ca|pa|ss)_[[:xdigit:]]{32}",
    "slack-token": r"(?:xox[a-z]|xapp)(?:\.xox[a-z])?-\d[\w-]{16}|hooks\.slack\.com/[a-z]+/([\w/]{30,})",
    "square-token": r"sq0(?:atp|csp)-[\w-]{22}|EAAA[\w-]{60}",
    "stripe-key": r"[rs]k_(?:live|test|prod)_[[:alnum:]]{16}|whsec_[[:alnum:]+/]{24,}=*",
    "telegram-token": r"(?:bot)?(\d{8,10}:(?:AA[\w-]{30}|[\w-]{35}))",
    "terraform-token": r"[[:alnum:]]{14}\.atlasv1\.[\w=-]{50}",
    "twilio-key": r"(?:AC|SK)[[:xdigit:]]{32}",
    "vault-token": r"hv[sbr]\.[\w-]{24}",
    "api-key": (
        r"(?:sk|xai|pplx|tvly|nvapi|fc|csk|pul|xkeysib|xsmtpsib|PMAK|NRAK|tskey|sk-or-v1|sk-lf|tskey-[a-z]+|tvly-[a-z]+)"
        r"-[[:alnum:]][\w-]{23}"
        r"|(?:sk|r8|re|sbp|sb_secret|nfp|rnd|pcsk|figd|fo1|ops|bkua|rubygems|lsv2_[a-z]{2}|pscale_[a-z]+|CCIPAT|vc[pk])"
        r"_[\w-]{28}"
    ),
}
