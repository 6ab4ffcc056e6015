"""Sentences for people that can be translated after they were made."""


class Message(str):
    """An English sentence that remembers its template and its values.

    The template is the key under which a translation is looked up, so nothing has to match finished English.
    """

    template: str
    values: dict[str, object]

    def __new__(cls, template: str, /, **values: object) -> "Message":
        if isinstance(template, Message):
            return template
        message = super().__new__(cls, template.format(**values) if values else template)
        message.template, message.values = template, values
        return message
