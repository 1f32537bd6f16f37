"""HTML from a package's templates, with every value escaped."""

from typing import Any


def page(package: str, template: str, /, **values: Any) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {}  # keeps the order of keys
    return templates.get_template(template).render(values)
