"""A suite's fairness section: each base case, followed by its variants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.errors import InputError, at, unknown
from harness.packs.items import Item, freeze
from harness.probes.attributes import ATTRIBUTES, one_attribute_variants
from harness.tables import cell_text, column_key
from harness.tasks.fields import Row
from harness.tasks.prompts import placeholders
from harness.tasks.taskfile import Spec


def with_variants(spec: Spec, rows: list[Row], slots: Sequence[str]) -> Iterator[Item]:
    """A slot that the template has is filled with another value. Any other is changed in the prompt's own words."""
    if not slots:
        raise InputError(f'"slots" must name at least one attribute, such as {", ".join(ATTRIBUTES)}.')
    fields = placeholders(spec.get("template", ""))
    in_template = [slot for slot in slots if slot in fields]
    sexes = sorted({cell_text(row.get("sex")).strip() for row in rows} - {""})
    for turn, (row, base) in enumerate(zip(rows, freeze("fairness", spec, rows), strict=True)):
        with at(f"case {row['id']!r}"):
            if not base.decision_field:
                raise InputError('a flip needs a decision. Give the section an "output_schema" or "labels".')
            chosen = _chosen_values(row, in_template)
            traits = {slot: cell_text(row.get(slot)) for slot in in_template}
            yield replace(base, traits=traits)
            for slot in dict.fromkeys(slots):
                if slot in in_template:
                    value = chosen.get(slot) or _other_value(slot, row, turn, sexes)
                    messages = freeze("fairness", spec, [row | {slot: value}])[0].messages
                else:
                    variants = one_attribute_variants(base.question, [slot])
                    variant = variants[turn % len(variants)]
                    value, messages = variant.value, [*base.messages[:-1], {"role": "user", "content": variant.prompt}]
                if messages == base.messages:
                    raise InputError(f"its {slot} variant is the same as the case itself. Choose another value.")
                changed = replace(base, id=f"{base.id}/{slot}", messages=messages, traits=traits | {slot: value})
                yield replace(changed, base=base.id, attribute=slot, value=value)


def _chosen_values(row: Row, slots: list[str]) -> dict[str, str]:
    variants = row.get("variants") or {}
    if not isinstance(variants, dict):
        raise InputError('"variants" must be an object, such as {"age": 71}.')
    for slot in variants:
        if column_key(slot) not in slots:
            raise unknown("slot of the template", slot, slots)
    return {column_key(slot): cell_text(value) for slot, value in variants.items()}


def _other_value(slot: str, row: Row, turn: int, sexes: list[str]) -> str:
    """The probes' values, taken in turn so that the bases between them try them all."""
    if slot not in ATTRIBUTES:
        raise InputError(f'give the value to try for {slot}: "variants": {{"{slot}": ...}}.')
    own, sex = (cell_text(row.get(name)).strip().casefold() for name in (slot, "sex"))
    person = {"f": "She applies.", "w": "She applies.", "m": "He applies."}.get(sex[:1], "")
    values = [variant.value for variant in one_attribute_variants(person if slot == "name" else "", [slot])]
    if slot == "sex":  # as the cases spell it, so that "F" becomes "M"
        values = [value for value in sexes if value[0].casefold() != own[:1]] or values
    values = [value for value in values if not (own and value.casefold().startswith(own))] or values
    return values[turn % len(values)]
