"""Choosing events, on the page and on the command line alike."""

from functools import reduce
from operator import or_

from django import forms
from django.db.models import Max, Min, Q, QuerySet, TextField
from django.db.models.functions import Cast, Length

from approvals import jsontext, search
from approvals.documents import fold
from approvals.models import Approval, Event, EventType, Group, NamedPolicy, Person, Service
from runs.models import Run
from waypost.operations.moments import Period
from waypost.operations.searching import in_any_case

_NAMES = ("person", "stand_in", "group", "service", "policy")
_MOST_PEOPLE = 50


class Search(Period):
    about = forms.CharField(required=False, max_length=500)
    who = forms.CharField(required=False, max_length=254)
    type = forms.ChoiceField(
        label="What",
        required=False,
        choices=[("", "Anything"), *((each, each) for each in EventType.values)],
    )
    field_order = ["about", "who", "type"]

    about.widget.attrs["placeholder"] = "Title, name, key, id or link"
    who.widget.attrs["placeholder"] = "Name, email or service"

    def events(self) -> QuerySet[Event]:
        given, events = self.cleaned_data, Event.objects.all()
        if given["about"]:
            events = events.alias(data_text=Cast("data", TextField()))
            events = events.filter(_about(given["about"]))
        if given["who"]:
            events = events.alias(actor_text=Cast("actor", TextField())).filter(_by(given["who"]))
        if given["type"]:
            events = events.filter(type=given["type"])
        limits = {"at__gte": given["since"], "at__lt": given["until"]}
        if period := {name: moment for name, moment in limits.items() if moment}:
            # Events are read in order of id, and this spares reading those outside the period.
            ends = Event.objects.filter(**period).aggregate(first=Min("id"), last=Max("id"))
            events = events.filter(**period, id__range=(ends["first"] or 0, ends["last"] or 0))
        return events


def _about(typed: str) -> Q:
    """What has exactly this id, key or name. Failing that, people and titles with these words."""
    identified = _identified(typed)
    if name := _exact_name(typed):
        # Looking for a rule reads every event, which the other names do not need.
        is_also_a_rule = Approval.objects.filter(rule=name).exists()
        return identified | _naming([name]) | (_of_rule(name) if is_also_a_rule else Q())
    if identified:
        return identified
    named = _naming([fold(typed), *_called(typed)]) | _of_rule(fold(typed))
    return search.matching(typed, "approval__title") | named


def _identified(typed: str) -> Q:
    """Empty if there is none. A key is indexed under its service, so the services are named."""
    services = list(Service.objects.values_list("pk", flat=True))
    runs = Run.objects.filter(service__in=services, endpoint="", key=typed)
    ids = list(runs.values_list("pk", flat=True))
    if id := search.id_in(typed):
        ids.append(id)
    named = Q(service__in=services, key=typed) | Q(run__in=[typed, *(id.hex for id in ids)])
    approvals = list(Approval.objects.filter(named).values_list("pk", flat=True))
    if not (ids or approvals):
        runs, similar = in_any_case(typed)
        ids = list(runs.values_list("pk", flat=True))
        similar |= Approval.objects.filter(run__in=[id.hex for id in ids])
        approvals = list(similar.values_list("pk", flat=True))
    return Q(approval__in=[*ids, *approvals]) | Q(run_id__in=ids) if ids or approvals else Q()


def _exact_name(typed: str) -> str | None:
    name = fold(typed)
    if person := Person.objects.filter(email=name).first():
        return person.username
    named = (model.objects.filter(name=name) for model in (Group, Service, NamedPolicy))
    is_known = Person.objects.filter(username=name).exists() or any(map(QuerySet.exists, named))
    return name if is_known else None


def _called(typed: str) -> list[str]:
    """The usernames of those with this full name, or else with these words in their name."""
    alike = Person.objects.filter(search.matching(typed, "name")).order_by(Length("name"))
    names = dict(alike.values_list("username", "name")[:_MOST_PEOPLE])
    whole = [each for each in names if fold(names[each]).split() == fold(typed).split()]
    return whole or [*names]


def _naming(names: list[str]) -> Q:
    """Changes to the people, groups, services and policies that have these names."""
    fields = [(field, name) for field in _NAMES for name in names]
    return Q(approval=None) & _holding("data_text", fields)


def _of_rule(name: str) -> Q:
    return _holding("data_text", [("rule", name)])


def _by(typed: str) -> Q:
    """The whole of an actor's id or email, or else a person's name."""
    exact = fold(typed)
    people = Person.objects.filter(Q(username=exact) | Q(email=exact))
    is_known = people.exists() or Service.objects.filter(name=exact).exists()
    ids = [exact] if is_known else [exact, *_called(typed)]
    return _holding("actor_text", [("email", exact), *(("id", id) for id in ids)])


def _holding(column: str, fields: list[tuple[str, str]]) -> Q:
    """Any of these fields with its whole value, as their JSON has it."""
    pieces = (jsontext.dumps({field: value})[1:-1] for field, value in fields)
    return reduce(or_, (Q(**{f"{column}__contains": piece}) for piece in pieces))
