"""Changes to the schema that do not stop the servers which are running meanwhile."""

from typing import Any

from django.db import migrations


class AddIndexWithoutLock(migrations.AddIndex):
    """Its migration must have `atomic = False`.

    On PostgreSQL a plain `AddIndex` makes every vote wait until the index is built. Django's
    `AddIndexConcurrently` does not, but it fails on SQLite.
    """

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any
    ) -> None:
        if schema_editor.connection.vendor != "postgresql":
            super().database_forwards(app_label, schema_editor, from_state, to_state)
            return
        model = to_state.apps.get_model(app_label, self.model_name)
        # A build that was interrupted leaves an index that cannot be used.
        schema_editor.remove_index(model, self.index, concurrently=True)
        schema_editor.add_index(model, self.index, concurrently=True)


class RemoveIndexWithoutLock(migrations.RemoveIndex):
    """The same for removing one, which would make every vote wait behind the slowest reader."""

    def database_forwards(
        self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any
    ) -> None:
        if schema_editor.connection.vendor != "postgresql":
            super().database_forwards(app_label, schema_editor, from_state, to_state)
            return
        model = from_state.apps.get_model(app_label, self.model_name)
        index = from_state.models[app_label, self.model_name_lower].get_index_by_name(self.name)
        schema_editor.remove_index(model, index, concurrently=True)
