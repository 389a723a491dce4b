"""Separation of Korean particles from the nouns that they follow, by rule."""


def _parse_words(words: str) -> tuple[str, ...]:
    return tuple(words.split())


# Many particles have one form after a consonant and another after a vowel. Particles that end
# many nouns too, such as 도 and 만, are omitted.
AFTER_CONSONANT = _parse_words(
    "이 은 을 과 으로 으로는 으로도 으로서 으로써 으로부터 이나 이랑 과는 과의"
)
AFTER_VOWEL = _parse_words("가 는 를 와 랑 와는 와의")
AFTER_VOWEL_OR_RIEUL = _parse_words("로 로는 로도 로서 로써 로부터")
AFTER_ANY = _parse_words("""
    의 에 에는 에도 에서 에서는 에서도 에서의 에게 에게는 에게서 한테
    부터 까지 보다 처럼 마다 입니다
""")
PARTICLES = frozenset(AFTER_CONSONANT + AFTER_VOWEL + AFTER_VOWEL_OR_RIEUL + AFTER_ANY)
MAX_PARTICLE_LENGTH = max(map(len, PARTICLES))
# These also end many two-syllable words, such as 사과 and 휴가, so their noun needs two syllables.
AMBIGUOUS_PARTICLES = _parse_words("이 은 과 가 는 와 랑 로 의")
# Frequent nouns, and ends of compound nouns, whose last syllable looks like a particle.
NOUN_ENDINGS = _parse_words("""
    고양이 어린이 원숭이 호랑이 거북이 달팽이 곰팡이 지팡이 쌍둥이 젊은이 떡볶이 잡이 걸이 놀이
    주의 회의 강의 고속도로 마이크로 매크로 메트로 결과 학과 투자가
""")

FIRST_SYLLABLE = 0xAC00
FINAL_CONSONANT_COUNT = 28  # including 0, which is no final consonant
RIEUL = 8


def split_particle(word: str) -> list[str]:
    """Return the noun and the particle of a Hangul `word`, or `word` alone if it has none."""
    if word not in PARTICLES and not word.endswith(NOUN_ENDINGS):
        for offset in range(max(1, len(word) - MAX_PARTICLE_LENGTH), len(word)):
            if _can_follow(word[:offset], word[offset:]):
                return [word[:offset], word[offset:]]
    return [word]


def _can_follow(noun: str, particle: str) -> bool:
    if particle not in PARTICLES or (len(noun) == 1 and particle in AMBIGUOUS_PARTICLES):
        return False
    final_consonant = (ord(noun[-1]) - FIRST_SYLLABLE) % FINAL_CONSONANT_COUNT
    if particle in AFTER_VOWEL_OR_RIEUL:
        return final_consonant in (0, RIEUL)
    return particle in AFTER_ANY or particle in (
        AFTER_CONSONANT if final_consonant else AFTER_VOWEL
    )
