"""The rules that decide whether a word can be shown as a keyword."""

import re

from ._korean import PARTICLES
from ._segmentation import HANGUL, HIRAGANA, is_segmented_letter
from ._tokens import is_pictograph

# Additions to scikit-learn's English list: contraction fragments, fillers and five more languages.
STOP_WORDS = """
    ain aren couldn didn doesn don dont hadn hasn haven isn shouldn wasn weren won wouldn cant
    did does doing just like got going gonna really said say says want yeah yes okay let lol
    thats hello hey dear thanks thank regards sincerely http https www com nbsp amp quot href
    aber als auch auf aus bei bin bis das dass dem den der des die doch ein eine einem einen einer
    für hat habe haben ich ihr ist kann mein meine mich mir mit nach nicht noch nur oder sehr sich
    mehr sie sind über und uns vom von war was wenn wie wir wird wurde zum zur
    aux avec ces cette dans des elle est été ils les leur mais mes mon nous ont par pas plus pour
    que qui son sont sur très une vous
    como con del ella esta está este las los más muy para pero por porque sin sus una uno
    alla che della delle gli nel non per più sono
    com dos isso mais não seu sua uma você
"""
# Chinese, Japanese, Korean, Thai, Lao and Khmer, as the "words" tokenizer splits them.
ASIAN_STOP_WORDS = """
    我们 你们 他们 她们 自己 这个 那个 这些 那些 这样 这里 一个 一些 什么 怎么 如何 为什么 因为 所以
    但是 如果 虽然 而且 或者 还是 就是 不是 没有 可以 可能 已经 非常 真的 觉得 现在 以及 对于 关于
    我們 你們 他們 這個 那個 這些 這樣 一個 什麼 怎麼 因為 還是 沒有 已經 覺得 現在 我的 你的 他的
    ください ありがとう ござい について として という ところ ながら けれど しかし そして または
    とても すべて ちょっと できる できない ありま います でした ました ません しない している される
    さない なかった でしょう それでも における による によって たくさん
    그리고 그러나 하지만 그런데 그래서 또는 너무 정말 진짜 아주 매우 많이 다시 모든 다른 같은 대한
    위해 통해 제가 저는 나는 내가 우리 이것 그것 것이 것은 있는 없는 하는 있다 없다 한다 했다 하고
    해요 있어요 없어요 합니다 됩니다 있습니다 없습니다 않습니다 했습니다 감사합니다
    이 그 저 나 것 수 등 및 더 안 못 잘 좀 또 때 한 할 된 될 도 만 중
    ที่ และ ของ ใน มี เป็น ได้ ไม่ ให้ จะ ว่า ก็ กับ แต่ หรือ จาก โดย เพื่อ การ ความ นี้ นั้น ไป มา อยู่
    แล้ว มาก ครับ ค่ะ คะ นะ เลย ด้วย ยัง คือ ถ้า เมื่อ ซึ่ง ต้อง ผม ฉัน เรา คุณ เขา มัน กัน อะไร ทำ
    ທີ່ ແລະ ຂອງ ໃນ ມີ ເປັນ ໄດ້ ບໍ່ ໃຫ້ ຈະ ວ່າ ກັບ ແຕ່ ຫຼື ຈາກ ການ ຄວາມ ນີ້ ໄປ ມາ ຢູ່ ແລ້ວ ຫຼາຍ ຂ້ອຍ ເຈົ້າ
    និង នៃ ក្នុង មាន ជា បាន មិន ឲ្យ ឱ្យ នឹង ថា ដែល ឬ ពី ដោយ ការ នេះ នោះ ទៅ មក នៅ ទេ របស់ ខ្ញុំ អ្នក ណាស់
"""
# A name with digits, such as 5g, mp3, 1080p or h1n1, but no ordinal, time, decade or identifier.
ALPHANUMERIC_TERM = re.compile(
    r"\d{1,4}(?!(?:st|nd|rd|th|am|pm|s)$)[a-z]{1,3}|[a-z]{1,10}\d{1,3}(?:[a-z]{1,2}\d?)?",
    re.IGNORECASE,
)
# Symbols that are no emoji: those below U+2300, box drawing, shapes and replacement characters.
NON_EMOJI_SYMBOL = re.compile("[\0-\u22ff\u2500-\u25ff\ufffc\ufffd]")
# Words on scikit-learn's list that can identify a topic.
TOPICAL_WORDS = {
    "amount",
    "bill",
    "call",
    "detail",
    "empty",
    "fire",
    "interest",
    "mill",
    "name",
    "system",
}


def get_stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    stop_words = ENGLISH_STOP_WORDS | PARTICLES | {*STOP_WORDS.split(), *ASIAN_STOP_WORDS.split()}
    return frozenset(stop_words - TOPICAL_WORDS - {"war", "son"})


def is_keyword_candidate(word: str, stop_words: frozenset[str]) -> bool:
    if word in stop_words:
        return False
    if is_pictograph(word[0]):
        return NON_EMOJI_SYMBOL.match(word) is None
    if any(map(str.isdigit, word)):
        return ALPHANUMERIC_TERM.fullmatch(word) is not None
    return len(word) >= _get_min_keyword_length(word)


def _get_min_keyword_length(word: str) -> int:
    if not is_segmented_letter(word[0]) or re.fullmatch(f"[{HIRAGANA}]+", word):
        return 3  # shorter hiragana tokens are particles and inflections
    # ICU splits a word that its dictionary lacks into single characters.
    return 1 if re.match(f"[{HANGUL}]", word) else 2
