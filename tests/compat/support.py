import shlex

from builder.compat import judge, load_data, resolve
from builder.compat.keys import parse_stack, split_pairs

DATA = load_data()


def stack(text, data=DATA):
    return parse_stack(split_pairs(shlex.split(text)), data)


def findings(text, data=DATA):
    return judge(stack(text, data), data)


def resolved(text, data=DATA):
    return resolve(stack(text, data), data)
