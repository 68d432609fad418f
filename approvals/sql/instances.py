"""Making instances of the models that every approval and every step has several of."""

from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from django.db.models import Model
from django.db.models.base import ModelState


class HotModel(Model):
    """Django examines every field anew for each instance. This does so once for each model.

    It sends neither `pre_init` nor `post_init`, and only a relation goes through its descriptor.
    """

    class Meta:
        abstract = True

    def __init__(self, *in_order: Any, **given: Any) -> None:
        blank = _blank(type(self))
        if in_order or not given.keys() <= blank.names:
            super().__init__(*in_order, **given)
            return
        related = {name: given.pop(name) for name in given.keys() & blank.relations}
        made = {name: make() for name, make in blank.makers.items() if name not in given}
        vars(self).update(blank.constants | made | given, _state=ModelState())
        for name, row in related.items():
            setattr(self, name, row)

    def __copy__(self) -> Self:
        """As Django's, which goes through pickling."""
        row = type(self).__new__(type(self))
        vars(row).update(vars(self), _state=copy(self._state))
        row._state.fields_cache = self._state.fields_cache.copy()
        return row

    @classmethod
    def from_db(
        cls, db: str | None, field_names: Collection[str], values: Collection[Any], **more: Any
    ) -> Self:
        if more:
            # A later Django's options.
            return super().from_db(db, field_names, values, **more)
        row = cls.__new__(cls)
        vars(row).update(zip(field_names, values, strict=True), _state=ModelState())
        row._state.adding, row._state.db = False, db
        return row


@dataclass(frozen=True)
class _Blank:
    """What a new instance has where nothing is given."""

    constants: dict[str, Any]
    makers: dict[str, Callable[[], Any]]
    relations: set[str]
    # All that may be given.
    names: set[str]


@cache
def _blank(model: type[Model]) -> _Blank:
    fields = model._meta.concrete_fields
    makers = {f.attname: f.default for f in fields if f.has_default() and callable(f.default)}
    constants = {each.attname: each.get_default() for each in fields if each.attname not in makers}
    relations = {field.name for field in fields if field.is_relation}
    return _Blank(constants, makers, relations, {*constants, *makers, *relations})
