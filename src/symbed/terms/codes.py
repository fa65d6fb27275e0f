"""The numbers by which surveys and registers usually mark a refusal or an unknown."""

_POSITIVE = {66, 77, 88, *range(95, 100), 777, 888, *range(995, 1000), 9998, 9999, 99999}
CODES = {*range(-9, 0), *_POSITIVE, *(-code for code in _POSITIVE)}
