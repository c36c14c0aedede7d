"""The works that the circuits implement.

We know Collins & Frank by their data, Gershman by his code, and the last four as Lowe & Billing cite them.
"""

LOWE_BILLING = (
    "Lowe, R. & Billing, E. (2017). Affective-Associative Two-Process theory: A neural network investigation of "
    "adaptive behaviour in differential outcomes training. Adaptive Behavior, 25(1). doi:10.1177/1059712316682999"
)
WITKOWSKI = "Witkowski, M. (2005). Combining Action Selection Models with a Five Factor Theory."
COLLINS_FRANK = "Collins & Frank (2012). European Journal of Neuroscience. Data: the repository AnneCollins/WMH."
CALMR = (
    "Navarro, V. calmr: Canonical Associative Learning Models and their Representations. "
    "doi:10.32614/CRAN.package.calmr"
)
GERSHMAN = (
    "Gershman, S. J. (2015). A unifying probabilistic view of associative learning. PLoS Computational Biology. "
    "doi:10.1371/journal.pcbi.1004567"
)
MOREN = "Morén, J. (2002). Emotion and Learning: A Computational Model of the Amygdala. PhD thesis, Lund University."
RESCORLA_WAGNER = (
    "Rescorla, R. A. & Wagner, A. R. (1972). A theory of Pavlovian conditioning: Variations in the effectiveness of "
    "reinforcement and non-reinforcement. In Classical Conditioning II: Current Research and Theory."
)
SUTTON_BARTO = "Sutton, R. S. & Barto, A. G. (1998). Reinforcement Learning: An Introduction. MIT Press."
TRAPOLD = (
    "Trapold, M. A. (1970). Are expectancies based upon different positive reinforcing events discriminably "
    "different? Learning and Motivation, 1, 129-140."
)
