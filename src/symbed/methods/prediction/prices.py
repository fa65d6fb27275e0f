"""What a piece must gain, in nats, to earn its place."""

from symbed.formula.tree import Tree, count_nodes
from symbed.glm.likelihood import Likelihood
from symbed.methods.prediction import settings


def price_of(tree: Tree, kind: str, n_rows: float, naming: float) -> float:
    """`naming` is the price of picking one column of the table."""
    share = settings.ROW_PRICE + settings.NODE_PRICE * count_nodes(tree)
    share += settings.CLEAR_SHARE * (kind in ("index", "tally"))
    share += settings.CURVE_SHARE * (kind in ("product", "curve"))
    return settings.BASE_PRICE + settings.PRICES[kind] + naming + share * n_rows


def crowding(likelihood: Likelihood, n_pieces: int) -> float:
    """The factor on a model's prices. As the pieces use up the rows, luck gains ever more."""
    if not likelihood.fits_variance:
        return 1.0
    return likelihood.n / max(likelihood.n - n_pieces - 2, 1)
