"""An extension for `make docs`, which prepares the source's names and docstrings for the API pages."""

import griffe


def _is_public_field(member):
    """What `__init__` merely assigns, with no type and no description, is the class's own business."""
    return member.is_attribute and not member.name.startswith("_") and bool(member.annotation or member.docstring)


class ForReaders(griffe.Extension):
    def on_instance(self, *, obj, **_):
        # Griffe shows `>>>` as code only under "Examples:". Anywhere else, Markdown takes it for a quotation.
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")

    def on_function_instance(self, *, func, **_):
        # Many annotations are private aliases that check an argument, and their names would tell a reader nothing.
        for parameter in func.parameters:
            parameter.annotation = None

    def on_module(self, *, mod, **_):
        if not mod.exports:
            return
        # Readers mostly call functions, so those come before the classes.
        mod.exports.sort(key=lambda name: str(name)[0].isupper())
        # Where a function has the name of its own module, as `replay` does, Griffe takes the module for it.
        for name in map(str, mod.exports):
            member = mod.members[name]
            if member.is_alias and member.is_module:
                mod.set_member(name, griffe.Alias(name, member.final_target[name]))

    def on_class(self, *, cls, **_):
        """List a class's fields in one section, where each would have a heading. Leave out undescribed methods."""
        if not cls.docstring:
            return
        sections = cls.docstring.parsed
        described = {field.name for section in sections if section.kind == "attributes" for field in section.value}
        fields = []
        for name, member in list(cls.members.items()):
            if _is_public_field(member) and name not in described:
                description = member.docstring.value if member.docstring else ""
                fields.append(griffe.DocstringAttribute(name, description=description, annotation=member.annotation))
            if member.is_attribute or not (member.docstring or name == "__init__"):
                cls.del_member(name)
        if fields:
            sections.append(griffe.DocstringSectionAttributes(fields))
