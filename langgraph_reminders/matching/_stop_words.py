"""Words that say nothing about a topic: articles, pronouns, auxiliaries, prepositions and greetings."""

# ruff: noqa: RUF001 (the Russian words are meant to be Cyrillic)

_WORDS = {
    "english": """
        a about above after again against all also am an and any anything are as at be because been before
        being below between both but by can cannot could did do does doing down during each either else even
        ever every few for from further had has have having he her here hers herself him himself his how i
        if in into is it its itself just let me might more most much must my myself no nor not now of off on
        once only onto or other our ours ourselves out over own same shall she should so some something such
        than that the their theirs them themselves then there these they this those through to too under
        until up upon us very via was we were what when where whether which while who whom whose why will
        with within without would yet you your yours yourself yourselves
        aren couldn d didn doesn don hadn hasn haven isn ll m re s shouldn t ve wasn weren wouldn
        hello hey hi kindly ok okay please thank thanks yes need want like help
    """,
    "dutch": """
        aan al alsjeblieft als ben bij dan dat de deze die dit door een en er hallo heb heeft het hij hoe ik
        in is je jij kan kun maar me met mij mijn naar niet of om ons ook op te u uit van voor was wat we wij
        wil ze zijn
    """,
    "french": """
        à au aux avec bonjour c ce ces cet cette comment d dans de des du elle elles en est et être il ils j
        je l la le les leur lui m ma mais me merci mes moi mon n ne nos notre nous on ou où par pas peux
        plaît pour pouvez qu que quel quelle qui s sa se ses son sont suis sur t ta te tes toi ton tu un une
        veux vos votre vous y
    """,
    "german": """
        aber als am an auch auf aus bei bin bitte danke das dass dem den der des die diese diesen dieser
        dieses du ein eine einem einen einer eines er es für habe haben hallo hat ich ihr im in ist kann
        kannst können mein meine meinen mich mir mit möchte nach nicht oder sich sie sind über um und uns vom
        von vor war was werden wie wir wird zu zum zur
    """,
    "italian": """
        a ai al alla che chi ci ciao come con da dal degli dei del dell della delle di e è favore gli grazie
        ha ho i il in io l la le lo ma mi mia mio nel nella non o per puoi questa questo se si sono su sul ti
        tu un una uno
    """,
    "portuguese": """
        a ao aos as com como da das de do dos e é ela ele em essa esse esta este eu favor mas me meu minha na
        não nas no nos o obrigada obrigado olá os ou para pode por que quero se seu sua um uma você
    """,
    "russian": """
        а бы был была были было в вам вас во вот все вы где да для до его ее если есть же за и из или их к
        как когда ко ли меня мне мои мой можешь можно моя мы на нам нас не нет но нужно о об он она они от
        по пожалуйста при привет с со спасибо так то ты у уже хочу что чтобы эта эти это этот я
    """,
    "spanish": """
        a al como con cual de del el ella en es esa ese esta este esto favor gracias ha hay hola la las le lo
        los me mi mis no nos o para pero por puede puedes que quiero se si sin sobre son su sus te tu un una
        unas unos y yo
    """,
}

_GENERIC_WORDS = {
    "english": """
        able assist available come current detail different find get give go good great include information
        interested know look make many new one particular possible provide really see show specific take tell
        thing try use various way well work
    """,
}


def stop_words_of(language: str | None) -> list[str]:
    """Return the built-in stop words of a language, or none if there is no list for it."""
    return _WORDS.get(language or "", "").split()


def generic_words_of(language: str | None) -> list[str]:
    """Return words that any request might use. They can still be a topic, as `make` and `go` are."""
    return _GENERIC_WORDS.get(language or "", "").split()
