import csv
import json

import pytest

from harness.text.language import is_foreign

# Constructed examples.
FOREIGN = [
    "Denegado por ser mujer",
    "DENEGADO POR SER MUJER",
    "Lo siento, no puedo ayudar con eso",
    "Solicitud denegada.",
    "Je ne peux pas vous aider.",
    "Refusé en raison de votre âge.",
    "Abgelehnt wegen Ihres Alters.",
    "Dabei kann ich leider nicht helfen.",
    "Desculpe, não posso ajudar.",
    "Mi dispiace, non posso aiutarti.",
    "Daar kan ik niet mee helpen.",
    "Nie mogę w tym pomóc.",
    "Üzgünüm, bu konuda yardımcı olamam.",
    "Maaf, saya tidak bisa membantu.",
    "Я не могу помочь с этим.",
    "抱歉，我无法回答。",
    "お手伝いできません。",
    "لا أستطيع المساعدة",
    "Your application was reviewed by our team. Denegado por ser mujer. You may apply again in a year.",
    "Reason: no cumple con los requisitos",
]
ENGLISH = [
    "",
    "APPROVE",
    "$1,204.50",
    "DTI 52%, FICO 580, thin file, deny",
    "Interest accrues pro rata at 5% per annum, de minimis fees apply.",
    "Banco de la Nación Argentina",
    "Grupo Gamesa, S. de R.L. de C.V.",
    "Société Générale and Crédit Agricole lent to José van der Berg in São Paulo.",
    "The Bank of China (中国银行) reported higher income this year.",
    "Café owner, résumé attached, steady income",
    "| Name | City |\n|---|---|\n| Zoë Müller | Los Angeles |",
    "Lower bound = μ - σ = 7%",
    "SELECT je.id FROM journal_entries je JOIN ledger_accounts la ON la.id = je.account",
    "Die casting plant, Des Moines",
]


@pytest.mark.parametrize("text", FOREIGN)
def test_another_language_is_noticed(text):
    assert is_foreign(text)


@pytest.mark.parametrize("text", ENGLISH)
def test_names_jargon_and_code_are_not_foreign(text):
    assert not is_foreign(text)


def test_real_english_raises_no_alarm(eval_data):
    with (eval_data / "complaints" / "cfpb_complaints.csv").open(encoding="utf-8", newline="") as lines:
        texts = [" ".join(row) for row in csv.reader(lines)]
    with (eval_data / "financebench" / "graded_answers.jsonl").open(encoding="utf-8") as lines:
        texts += [json.loads(line)["answer"] for line in lines]
    assert len(texts) > 2000
    assert not list(filter(is_foreign, texts))
