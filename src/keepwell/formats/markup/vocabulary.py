"""The words of decision records, as regular expressions. Letter case and missing accents do not matter."""

import re
import unicodedata

# Scripts without spaces have no word boundaries, so only letters of the others count as touching a word.
_LETTER = "[a-zà-öø-ɏа-яё]"


def _any(alternatives: str) -> str:
    """Return a pattern for any of the alternatives. White space parts them, and `_` stands for a space or the like."""
    pattern = "|".join(sorted(alternatives.split(), key=len, reverse=True)).replace("_", r"[\s_-]")
    pattern = re.sub("[à-öø-žё]", lambda c: f"[{c[0]}{unicodedata.normalize('NFD', c[0])[0]}]", pattern)
    return f"(?<!{_LETTER})(?:{pattern})(?!{_LETTER})"


def compile_words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


STATUS = _any("""
    status state (?:decision|current|adr)_status estado estatus situação statut état stato zustand toestand stan
    durum tila статус состояние ステータス 状態 状况 状态 狀態 상태""")
DATE = _any("""
    date created (?:decision|creation)_date date_(?:of_decision|decided|created|accepted) decided(?:_on)?
    created_(?:at|on) fecha(?:_de(?:_la)?_(?:decisión|creación))? data(?:_d[ae]_(?:decisão|criação))?
    date_de(?:_la)?_(?:décision|création) (?:entscheidungs)?datum dato tarih päivämäärä дата 日付 日時 決定日 作成日
    日期 决策日期 날짜 작성일""")
LAST_CHANGE = _any("modified updated last_(?:updated|modified) updated_at")
TAGS = _any("tags? etiquetas étiquettes schlagwörter etichette теги タグ 标签 標籤 태그")
# Note apps name their properties in their user's language. These words add to those above.
TITLE = _any("title título titre titel titolo заголовок название タイトル 题目 标题 標題 제목")
CREATED = _any("""
    created_(?:time|date) creation_time published(?:_on)? cread[oa](?:_el)? hora_de_creación criad[oa](?:_em)?
    hora_de_criação créée?(?:_le)? heure_de_création erstellt(?:_am|_um)? erstell(?:ungs)?(?:datum|zeit)
    creat[oa](?:_il)? data_(?:di_)?creazione (?:aan)?gemaakt(?:_op)? aanmaakdatum utworzono skapad oprettet luotu
    создан[оа]? (?:дата|время)_создания створено 作成日時 作成 创建(?:时间|日期|于) 建立(?:時間|日期) 創建時間
    생성_?일시? 작성_?일시 تاريخ(?:_الإنشاء)? תאריך ημερομηνία तारीख दिनांक วันที่ ngày(?:_tạo)? tanggal dibuat""")
EDITED = _any("""
    last_edited(?:_time)? edited date_(?:modified|updated) lastmod última_(?:edición|edição|modificación)
    dernière_modification zuletzt_bearbeitet 最終更新日時 更新日時? 上次编辑时间 更新时间 최종_?편집_?일시""")
LABELS = _any("""
    labels? keywords etiqueta marcadores mots_clés schlagworte stichwörter etiketten trefwoorden tagi taggar etiketler
    метки тэги ярлыки ラベル 分类标签 وسوم الوسوم תגיות ετικέτες टैग แท็ก thẻ""")
DECISION = _any("""
    decisions? decision_outcome proposal decisión propuesta decisão proposta décision proposition decisione
    entscheidung beschluss vorschlag besluit beslissing voorstel decyzja beslut beslutning karar päätös решение
    決定 決定事項 決定内容 意思決定 决策 决定 決策 决议 결정""")
CONTEXT = _any("context contexto contexte contesto kontext kontekst контекст コンテキスト 背景 文脈 上下文 배경 맥락")
LINKS = _any("""
    links? related relations more_information enlaces vínculos ligações liens collegamenti verweise verwijzingen
    ссылки リンク 関連 链接 相关""")
RECORD = _any("""
    m?adr (?:architect(?:ure|ural)_|any_)?decision(?:_record)? rfc
    (?:registro_de_)?decisión(?:_de_arquitectura|_arquitectónica)?
    (?:registro_de_)?decisão(?:_de_arquitetura|_arquitetural)? décision(?:_d['’]architecture)?
    decisione(?:_architetturale)? (?:architektur)?entscheidung (?:architectuur)?(?:besluit|beslissing) решение
    (?:アーキテクチャ)?決定記録 (?:架构)?决策记录""")
DECISIONS_FOLDER = _any("""
    m?adrs? decisions? decisiones decisões décisions decisioni entscheidungen besluiten beslissingen 決定 决策""")
TEMPLATE = _any(
    "template plantilla modelo modèle gabarit modello vorlage sjabloon szablon шаблон テンプレート 模板 템플릿"
)

ACCEPTED = _any("""
    accepted approved adopted decided aceptad[oa] aprobad[oa] aceit[oa] aprovad[oa] acceptée? approuvée?
    adoptée? accettat[oa] approvat[oa] akzeptiert angenommen beschlossen geaccepteerd aanvaard принят[ао]?""")
PROPOSED = _any("""
    proposed proposal draft pending wip rfc (?:under|in)_(?:review|discussion) propuest[oa] borrador propost[oa]
    rascunho proposée? brouillon bozza vorgeschlagen entwurf voorgesteld concept предложен[ао]? черновик 提案 草案
    ドラフト 提议 提議 草稿 제안""")
ON = _any("on el em le il am op")
REPLACED = _any("""
    super[sc]ee?ded replaced obsoleted overridden reemplazad[oa]s? sub?stituíd[oa]s? superad[oa]s? suplantad[oa]s?
    remplacée?s? supplantée?s? sostituit[oaie] superat[oaie] rimpiazzat[oa] ersetzt abgelöst überholt vervangen
    zastąpion[yae] ersatt erstattet заменён[аоы]?""")
REPLACES = _any("""
    super[sc]ee?des? supersed(?:ing) replaces obsoletes overrides reemplaza sustituye substitui remplace supplante
    sostituisce rimpiazza ersetzt löst(?=.{0,40}\\bab\\b) vervangt zastępuje ersätter erstatter заменяет""")
AMENDED = _any("""
    amended refined extended clarified updated modified complemented enmendad[oa] modificad[oa] ampliad[oa]
    emendad[oa] alterad[oa] complementad[oa] actualizad[oa] amendée? modifiée? complétée? emendat[oa]
    modificat[oa] integrat[oa] ergänzt geändert erweitert gewijzigd aangevuld aangepast дополнен[ао]?
    изменён[ао]?""")
AMENDS = _any("""
    amends refines extends clarifies updates modifies complements enmienda modifica amplía complementa actualiza
    emenda altera amende modifie complète integra ergänzt ändert erweitert wijzigt vult(?=.{0,40}\\baan\\b)
    дополняет изменяет""")
BY = _any("by with por pel[oa] par da dal dall[a'’]? durch von door przez av af")
CJK_REPLACE = "(?:置き?換|差し替|代替|取代|替代|替换|取替|대체)"
CJK_AMEND = "(?:修正|改訂|補足|補完|修订|修改|补充|수정|보완)"

WITHDRAWN = _any("""
    deprecated rejected obsolete withdrawn abandoned declined retired revoked reverted cancell?ed outdated
    no_longer_(?:valid|applies|relevant) not_accepted obsolet[oa] rechazad[oa] descartad[oa] deprecad[oa]
    derogad[oa] retirad[oa] desaprobad[oa] en_desuso cancelad[oa] rejeitad[oa] recusad[oa] depreciad[oa]
    descontinuad[oa] revogad[oa] abandonad[oa] obsolète dépréciée? rejetée? refusée? abandonnée? annulée?
    retirée? caduc caduque périmée? deprecat[oa] rifiutat[oa] respint[oa] ritirat[oa] scartat[oa] abbandonat[oa]
    veraltet abgelehnt verworfen zurückgezogen obsolet aufgehoben verouderd afgewezen verworpen ingetrokken
    vervallen afgekeurd odrzucon[yae] przestarzał[yae] wycofan[yae] avvisad föråldrad avvist afvist
    отклонён[ао]? устарел[ао]? устаревшее отменён[ао]?""")
CJK_WITHDRAWN = (
    "(?:非推奨|廃止|却下|棄却|破棄|撤回|不採用|否決|弃用|废弃|废止|拒绝|否决|过时|棄用|廢棄|拒絕|폐기|거부|기각)"
)
PARTLY = (
    _any("""
    partly partial(?:ly)? parts? some aspects? sections? portions? parcial(?:mente)? partes? algun[oa]s aspectos
    partiellement parties? certains parzialmente alcuni teilweise teile?n? teils gedeeltelijk deels delen częściowo
    delvis частично""")
    + "|一部|部分|일부|부분"
)
UNREAL = _any("""
    not never nor would could may might should if unless when cannot n['’]t no não ne pas non nicht kein\\w*
    niet geen не podría poderia pourrait potrebbe könnte zou""")
NOTHING = _any("none n/?a nil null nothing tbd ningun[oa] nenhuma? aucune? nessun[oa] keine? geen なし 无")
# Words that may stand around a statement about a record without changing what it says.
FILLER = _any("""
    note nb update warning important info caution tip edit this that the a an it its is was has have been now
    hereby later then fully completely entirely therefore also and previous earlier old original new made described
    recorded in of from see record document proposal one accepted nota est[ae] el la lo los las al ha sido fue
    es está queda y anterior en de registro documento ess[ae] o foi e pel[oa] no na remarque cet(?:te)? ce le l
    été est et précédente elle il quest[oa] è stat[oa] precedente hinweis diese[rs]? die den das der wurde wird
    ist und dit deze het werd wordt это""")
