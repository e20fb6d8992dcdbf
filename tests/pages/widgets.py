"""Finding and pressing widgets in Streamlit's AppTest."""


def named(widgets, label):
    """The one with just that label, or else the first whose label holds it."""
    return min((each for each in widgets if label in each.label), key=lambda each: each.label != label)


def press(app, label):
    named(app.button, label).click().run()
    assert not app.exception and not app.error, (app.exception, [each.value for each in app.error])


def unfold(app, key):
    app.session_state[key] = True
    return app.run()
