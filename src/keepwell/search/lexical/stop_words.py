"""The words that say nothing about a subject: articles, pronouns, prepositions, conjunctions and auxiliary verbs."""

_LISTS = {
    "en": """a an the this that these such no not it they their there then and or but if as at by for in into of on to
        with is are was be will""",
    "es": """el la los las lo un una uno unos unas al del este esta esto estos estas ese esa eso esos esas otro otra
        otros otras todo todos algo algunos algunas nada mucho muchos poco tanto yo tú él ella nosotros nosotras
        vosotros vosotras ellos ellas me te se nos os le les mí ti mi mis tu tus su sus mío mía tuyo tuya suyo suya
        nuestro nuestra nuestros nuestras vuestro vuestra a ante antes con contra de desde durante en entre hasta para
        por sin sobre y e o ni pero porque que qué como cuando donde quien quienes cual no sí ya muy más también
        soy eres es somos sois son era eras éramos eran fui fue fuimos fueron sea seas seamos sean fuera fueran será
        serán sería serían siendo sido estoy estás está estamos estáis están estaba estábamos estaban estuve estuvo
        estuvieron esté estén estará estarán estaría estar estando he has ha hay hemos habéis han había habíamos habían
        hubo haya hayan hubiera habrá habrán habría habiendo habido tengo tienes tiene tenemos tenéis tienen tenía
        teníamos tenían tuve tuvo tuvimos tuvieron tenga tengan tendrá tendrán tendría teniendo tenido""",
    "pt": """o a os as um uma ao aos à às do da dos das no na nos nas num numa pelo pela pelos pelas este esta estes
        estas isto esse essa esses essas isso aquele aquela aqueles aquelas aquilo eu tu ele ela nós eles elas você
        vocês me te se lhe lhes vos meu minha meus minhas teu tua seu sua seus suas nosso nossa nossos nossas dele dela
        deles delas de em com para por sem até entre depois e ou mas nem que como quando qual quem não já só mais muito
        mesmo também sou somos são era eram fui foi fomos foram for seja sejam fosse será serão seria estou está
        estamos estão estava estavam esteve esteja estiver há houve haja tenho tem temos têm tinha tinham tive teve
        tenha tiver terá teria""",
    "fr": """le la les l un une des du de d au aux ce cet cette ces ceci cela c je j tu il elle on nous vous ils eux me
        m te t se s moi toi soi lui leur leurs y en mon ma mes ton ta tes sa ses notre nos votre vos à avec dans par
        pour sans sur et ou mais que qu qui quel quelle quels quelles ne n pas même ici suis es sont étais était
        étions étaient étant fut soit soient sera seront serait seraient ai avons avez ont avais avait avaient ayant
        eu eut ait aient aura auront aurait auraient""",
    "it": """il lo la i gli le l un uno una di del dello della dei degli delle dell a ad al allo alla ai agli alle all
        da dal dallo dalla dai dagli dalle dall in nel nello nella nei negli nelle nell su sul sullo sulla sui sugli
        sulle sull con col per tra contro questo questa questi queste quello quella quelli quelle tutto tutti io tu
        lui lei noi voi loro mi ti si ci c vi li ne mio mia miei mie tuo tua tuoi tue suo sua suoi sue nostro nostra
        nostri nostre vostro vostra e ed o ma se che chi cui come dove perché quale quanto quanti non più anche sono
        sei è siamo siete ero era erano fu furono sia siano fosse sarà saranno sarebbe essendo ho hai ha abbiamo
        avete hanno avevo aveva avevano abbia avrà avrebbe avendo avuto sto sta stiamo stanno stava fa
        facciamo fanno""",
    "de": """der die das des dem den ein eine einer eines einem einen kein keine keiner keinem keinen dies diese dieser
        dieses diesem diesen jede jeder jedes jedem jeden jene jener alle aller alles allem allen andere anderen
        anderer anderes einige einigen manche solche welche welcher welches welchem welchen ich du er sie es wir ihr
        mich mir dich dir sich ihn ihm ihnen uns euch man mein meine meiner meinem meinen dein deine deinen sein seine
        seiner seines seinem seinen ihre ihrer ihres ihrem ihren unser unsere unserer unserem unseren euer eure an am
        auf aus bei bis durch für gegen hinter in im ins mit nach ohne über um unter von vom vor während zu zum zur
        zwischen und oder aber sondern denn doch dass daß ob weil wenn als wie was wo damit dazu da dann dort hier
        hin also auch noch nur nun jetzt sehr so selbst sonst wieder weiter weg nicht nichts etwas viel bin bist ist
        sind war waren gewesen habe hab hat haben hatte hatten werde wird werden würde würden kann können könnte muss
        musste soll sollte will wollen wollte machen""",
    "nl": """de het een deze die dit dat geen alles andere veel meer iets niets iemand ik je u hij zij ze men me mij
        hem haar ons hun zich zelf mijn uw aan bij door in met na naar om onder op over te tegen tot uit van voor
        zonder en of maar want dus omdat als dan toen wat wie hoe er daar hier nu al altijd nog ook toch zo niet ja
        ben is zijn was waren geweest heb heeft hebben had wordt worden werd zal zou kan kunnen kon moet wil doen""",
    "da": """en et den det de denne dette disse alle alt anden noget nogle mange meget jeg du han hun vi man mig dig
        sig ham hende os jer dem selv min mit mine din sin sit sine hans hendes deres af efter for fra hos i ind med
        mod ned om op over på til ud under ved og eller men at da hvis når som end hvad hvor der her nu også jo ikke
        er var være været har havde have bliver blev blive skal skulle vil ville kunne""",
    "no": """en ei et ein eit den det de dei denne dette disse alle noe noen hver samme jeg eg du han hun ho vi dere
        man meg deg seg ham henne oss dem selv min mitt mine din ditt sin sitt sine hans hennes vår deres av etter for
        fra før i inn med mellom mot ned om opp over på til ut uten ved og eller men at å da hvis når fordi som enn hva
        hvem hvor hvordan hvorfor hvilken hvilke der her nå så også bare ikke ikkje ingen er var være vært har hadde
        ha blir ble bli blitt skal skulle vil ville kan kunne""",
    "sv": """en ett den det de denna detta dessa alla allt någon något några varje samma mycket jag du han hon vi ni man
        mig dig sig honom henne oss er dem själv min mitt mina din ditt dina sin sitt sina hans hennes dess vår vårt
        våra deras av efter från för i inom med mellan mot om på till under upp ut utan vid åt över och eller men att
        då när som än vad vem var varför hur vilken vilket vilka där här nu så ju inte ej ingen är vara varit har hade
        ha blir blev bli blivit ska skulle kan kunde""",
    "fi": """minä minun minua minulla sinä sinun sinua hän hänen häntä hänellä me meidän meitä meillä te teidän he
        heidän heitä tämä tämän tätä tässä tästä tähän tällä tuo tuon se sen sitä siinä siitä siihen sillä sille nämä
        näiden näitä ne niiden niitä niissä joka jonka jota jossa josta johon jolla jotka joiden joita joissa kuka
        kenen mikä minkä mitä missä mistä mihin millä miksi mitkä itse ja tai vai mutta vaan sekä että jos koska kun
        kuin vaikka niin nyt noin kanssa mukaan yli olen olet on olemme olette ovat oli olin olimme olivat olisi olla
        ollut olleet ole en et ei emme ette eivät""",
    "hu": """a az egy ez ezt ezek ezen ezzel ennek ebben erre azt azok azon azzal annak abban arra ilyen olyan egyes
        egyéb másik más minden néhány sok több semmi valami én te ő mi ti ők őket neki nekem maga magát saját aki akik
        ami amit amely amelyek amelyet amikor ahol ahogy mely milyen mit miért által alatt után előtt között felé
        ellen szerint nélkül keresztül és s vagy de hanem hogy mert mint mivel pedig illetve valamint tehát ezért
        azonban akkor így úgy itt ott most már még majd csak nagyon is nem ne sem nincs igen be ki le fel el meg van
        vannak vagyok volt voltak volna lesz lett lenne legyen lenni lehet kell""",
    "ru": """я ты он она оно мы вы они меня мне тебя его него ему ним нем ее нее ей ней нас вас вам их них им себя себе
        мой моя свою сам этот это эта эти этого этой этом эту тот то того том тем такой весь все всех всего всю другой
        кто что чего чем какой какая где куда когда как зачем в во на с со к у о об от до из за по под над при про для
        без перед после между через и а но или да если чтобы потому хоть ли бы же ж не ни нет ничего никогда вот ведь
        ну уже еще даже только так там тут здесь тогда теперь сейчас потом тоже опять всегда более больше много был
        была было были быть будет есть может можно надо нельзя""",
}

STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}
