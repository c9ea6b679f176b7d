"""Tell prose in another language from English, which is all that the rules read.

A language shows in its small words and its spelling. Names keep those in any language, so they are not counted.
"""

import re
import string
from itertools import pairwise

from harness.text.sentences import sentences

# Each list leaves out words that are common in the other, such as "a", "in", "no", "die" and "was".
_ENGLISH = """the and of to is are were be been that this these it its with for from by at or not you your we our they
their he she his her has have had would should can could which who what when if but than there about into my"""
_OTHERS = {
    "Spanish": """el la los las del de en un una es está son por para con que qué se su sus lo le les al y ser puedo
        puede podemos siento eso esto esta este muy pero sin como porque más usted tengo tiene sido fue hay gracias
        debido edad mujer solicitud entre sobre debe denegado denegada rechazado rechazada aprobado aprobada""",
    "French": """je ne pas vous votre vos nous est sont une des du et pour dans sur avec ce cette cela qui il elle au
        aux peux peut suis mais trop merci raison demande""",
    "German": """der das und ist nicht ich sie wir ein eine einen einer zu von mit auf dem den des sind wird wurde
        werden kann ihr ihre ihres ihnen wegen weil aber oder kein keine leider tut mir leid bei dabei nach aus sich
        nur bitte aufgrund abgelehnt genehmigt wurden dies diese dieser zum zur im vom beim wenn ob dass noch auch
        muss soll darf habe haben ihrer""",
    "Portuguese": "não os um uma em da dos das ao com seu sua foi posso pode isso pelo pela por ou desculpe sinto",
    "Italian": """di che non sono per della dei delle nel alla gli mi ti questo questa stato stata dispiace spiace
        tua nella sul può essere perché respinta rifiutata""",
    "Dutch": """het een van niet ik je uw wij zijn voor op te dat dit kan geen naar aan bij ook maar omdat vanwege
        wordt helaas daar deze worden werd zal moet mag heeft hebben niets uit tegen nog wel zich afgewezen""",
    "Polish": "nie jest na się że od przez dla ale czy jak tego tym ze po lub mam przykro powodu",
    "Turkish": "bir bu ve ile için değil olarak veya ama daha yok var nedeniyle maalesef",
    "Indonesian": """yang dan tidak saya anda ini itu dengan untuk dari ke adalah akan dapat bisa karena maaf kami
        atau pada tak telah apakah dalam tentang saat oleh sudah belum harus bukan ditolak disetujui""",
    "Nordic": "jag jeg inte ikke och og att det er som av af med til kan har ett ei ole ja",
    "Others": "nu este pentru sau nem az egy nelze pro nije za hindi ang ng mga ako sa kwa ya",
}
_ENGLISH_WORDS = frozenset(_ENGLISH.split())
# English borrows these ("per annum", "non cash", "pro rata"), so they never make a case alone.
_BORROWED = frozenset(("per", "non", "pro", "en", "et", "al", "son", "con", "sin", "van", "var", "hay", "den", "com"))
_BORROWED |= {"café", "résumé", "naïve", "fiancé", "fiancée", "cliché", "décor"}
# German capitalises its "you".
_POLITE = frozenset(("Sie", "Ihr", "Ihre", "Ihrer", "Ihres", "Ihnen"))
_FOREIGN_WORDS = frozenset(" ".join(_OTHERS.values()).split()) - _BORROWED
_FOREIGN_SPELLING = re.compile(
    r"(?:[^\Weo][aiou]|[ai]d[ao]s|ung|ungen|iert|eit|lich|isch|ez|eur|ione|kan|nya|mente|iyor|ych|ego|[^e]en)$"
    r"|^(?:[cdjlnms]|qu|dell|all)'\w\w|^(?:ge|ver|zu|me[mn]|ber|pe[mn])|ij|[csr]z|aa|ui[kt]"
)
_PUNCTUATION = string.punctuation + "¿¡«»“”„‘’…"
_AS_SPACES = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_VALUE_ENDS = re.compile(r'["¿¡]|: ')
_FEWEST_PAIRS = 3


def is_foreign(text: str) -> bool:
    """Whether any sentence is plainly not English. Labels, names, figures and code have no language."""
    # Most English is known for English without being split into sentences.
    has_other_letters = not text.isascii() and any(each.isalpha() and not each.isascii() for each in set(text))
    words = text.encode("ascii", "replace").lower().translate(_AS_SPACES).decode().split()
    if not has_other_letters and _FOREIGN_WORDS.isdisjoint(words):
        return False
    parts = (part for sentence in sentences(text) for part in _VALUE_ENDS.split(sentence))
    prose = (part for part in parts if "=" not in part and "\\" not in part)
    return any(_in_another_script(part) or _in_other_words(part) for part in prose)


def _in_another_script(sentence: str) -> bool:
    if sentence.isascii() or (sentence.istitle() and " " in sentence.strip()):
        return False
    # Pairs are counted, as a Greek letter on its own is a symbol.
    others = sum(not _is_latin(first) and not _is_latin(second) for first, second in pairwise(sentence))
    return others >= _FEWEST_PAIRS and others * 4 > sum(map(str.isalpha, sentence))


def _is_latin(character: str) -> bool:
    """Spaces, digits and punctuation count as Latin."""
    return not ("\u0370" <= character < "\u1d00" or "\u3040" <= character < "\ufb00")


def _in_other_words(sentence: str) -> bool:
    written = [word.strip(_PUNCTUATION) for word in sentence.replace("’", "'").split()]
    words = [word for word in written if word.replace("'", "").isalpha()]
    if sentence.isupper():
        # Short words in capitals are as likely to be codes.
        words = [word.lower() for word in words if len(word) > 2 or word.lower() in _ENGLISH_WORDS]
    elif _is_name([word for word in written if word[:1].isalpha()]):
        return False
    common = [word.lower() for place, word in enumerate(words) if not place or word.islower() or word in _POLITE]
    english = sum(word in _ENGLISH_WORDS for word in common)
    marked = {word for word in common if word in _FOREIGN_WORDS or _is_accented(word)} - _BORROWED
    if len(marked) <= english or len(common) < 2:
        return False
    hinted = {word for word in common if word in _BORROWED or (len(word) > 3 and _FOREIGN_SPELLING.search(word))}
    signs = len(marked | hinted)
    return signs >= 2 and signs * 4 >= len(set(common)) and signs > 2 * english


def _is_accented(word: str) -> bool:
    return not word.isascii() and any("à" <= letter < "\u0250" for letter in word)


def _is_name(words: list[str]) -> bool:
    """Whether the words are one name, such as "Banco de la Nación"."""
    capitalised = sum(word[0].isupper() for word in words)
    return capitalised > 1 and words[-1][0].isupper() and all(len(word) < 4 for word in words if word.islower())
