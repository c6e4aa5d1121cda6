"""The `tocsin` connection type: its form and its test. Events are sent without it."""

from __future__ import annotations

from tocsin_airflow import provider, settings
from tocsin_airflow.compat import runtime
from tocsin_airflow.delivery import transport
from tocsin_airflow.exceptions import DeliveryError, PermanentError

_TIMEOUT = 10
_HIDDEN_PASSWORD = "***"


class TocsinHook(runtime.base_hook()):  # type: ignore[misc]
    conn_name_attr = "tocsin_conn_id"
    default_conn_name = settings.CONNECTION
    conn_type = provider.CONNECTION_TYPE
    hook_name = provider.NAME

    def __init__(self, tocsin_conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.tocsin_conn_id = tocsin_conn_id

    @classmethod
    def get_connection_form_widgets(cls) -> dict[str, object]:
        # Airflow brings these to the process that draws the form.
        from flask_appbuilder.fieldwidgets import BS3TextFieldWidget  # type: ignore[import-not-found]
        from wtforms import StringField  # type: ignore[import-untyped]
        from wtforms.validators import Optional  # type: ignore[import-untyped]

        field = StringField(
            provider.PUBLIC_URL_LABEL,
            description=provider.PUBLIC_URL_HELP,
            validators=[Optional()],
            widget=BS3TextFieldWidget(),
        )
        return {provider.PUBLIC_URL: field}

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, object]:
        return {
            "hidden_fields": provider.HIDDEN_FIELDS,
            "relabeling": provider.LABELS,
            "placeholders": provider.PLACEHOLDERS,
        }

    def test_connection(self) -> tuple[bool, str]:
        """Posts no event. No variable fills a gap, or the form could send `TOCSIN_TOKEN` to any address."""
        connection = self.get_connection(self.tocsin_conn_id)
        try:
            destination = _with_saved_token(settings.destination_in(connection))
            settings.public_url_in(connection)
            transport.post(destination, [], _TIMEOUT)
        except DeliveryError as error:
            return False, str(error)
        notes = [f"{name} is set here, and wins over it." for name in settings.variables_over_connection()]
        if self.tocsin_conn_id != settings.CONNECTION:  # Airflow's pages test each under a random id.
            notes.insert(0, f"Its id must be {settings.CONNECTION}, since the client reads no other.")
            print(notes[0])  # `airflow connections test` shows neither a success's message nor any log.
        return True, " ".join([f"Tocsin at {destination.url} takes events with this connection.", *notes])


def _with_saved_token(typed: settings.Destination) -> settings.Destination:
    """Early releases of Airflow 3 test a saved connection as their pages show it, with its token hidden."""
    if typed.token != _HIDDEN_PASSWORD:
        return typed
    if connection := runtime.connection(settings.CONNECTION):
        saved = settings.destination_in(connection)
        if saved.url == typed.url:
            return saved
    raise PermanentError("This Airflow hides the token from its test button. Run `airflow connections test`.")
