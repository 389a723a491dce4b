"""Generated texts on three topics, in languages whose words spaces do not delimit."""

import numpy as np

# Language: the words of each topic, and the function words that follow them.
VOCABULARIES = {
    "chinese": (
        ["快递 包裹 物流 仓库", "咖啡 蛋糕 牛奶 面包", "密码 邮箱 登录 验证"],
        "觉得 非常 还是 真的 已经",
    ),
    "japanese": (
        ["配達 荷物 倉庫 トラック", "紅茶 ケーキ 牛乳 砂糖", "パスワード 認証 画面 ログイン"],
        "を が の と",
    ),
    "thai": (
        ["อาหาร อร่อย ก๋วยเตี๋ยว เผ็ด", "รถยนต์ น้ำมัน เบรก ถนน", "ธนาคาร ดอกเบี้ย บัญชี ภาษี"],
        "มาก ครับ ค่ะ แล้ว",
    ),
    "lao": (["ອາຫານ ແຊບ ເຂົ້າ ກາເຟ", "ລົດ ຖະໜົນ ຂົວ ເຮືອ", "ທະນາຄານ ເງິນ ບັນຊີ ພາສີ"], "ແລະ ຫຼື"),
    "khmer": (["អាហារ ឆ្ងាញ់ បាយ កាហ្វេ", "ឡាន ផ្លូវ ស្ពាន ទូក", "ធនាគារ លុយ គណនី ពន្ធ"], "និង របស់"),
    "korean": (
        ["배송 택배 상자 기사", "커피 우유 케이크 설탕", "비밀번호 계정 로그인 인증"],
        "에서 까지 부터 처럼",
    ),
}
LANGUAGES = tuple(VOCABULARIES)


def get_topic_words(language):
    return [frozenset(topic.split()) for topic in VOCABULARIES[language][0]]


def generate_texts(language, row_count=240):
    """Return texts and their topic indices. Each has 4 topic words and 4 function words."""
    topics, function_words = VOCABULARIES[language]
    rng, labels = np.random.default_rng(0), np.arange(row_count) % len(topics)
    separator = " " if language == "korean" else ""
    texts = [
        separator.join(
            rng.choice(topics[label].split()) + rng.choice(function_words.split()) for _ in range(4)
        )
        for label in labels
    ]
    return texts, labels
