"""The guesses about speed: sizes at which one method overtakes another.

Each picks between ways to the same optimum, and names the row of `benchmarks/` that set
it. They are listed under the file that uses them. `_solvers/newton/work.py` holds the
rest: the times of the operations from which the classifier estimates a step's work.
Kernels freeze these values, so delete numba's cache after a change.
"""

# --- _data/design.py
# Wide X is multiplied in blocks of 8 MB, or of enough columns to outweigh adding
# up their products (ridge, 300 x 5,000).
DESIGN_BLOCK_ENTRIES, BLOCK_COLUMNS = 2**20, 1024

# --- _data/factor.py
# Fewer rows than this many times the columns are not worth compressing, and are
# their own root (least squares on parabola^90).
NEARLY_SQUARE = 1.25

# --- _data/folds.py
# A piece with up to this many dense rows for each column is visited faster than
# its root is found and used (lasso CV on California bins, and not on California^3).
ROWS_PER_ROOT = 10

# --- _data/moments.py
# Up to this many entries, a centred copy costs less than the bookkeeping of a
# pass in blocks (ridge on diabetes and diabetes^2).
MOMENTS_FEW_ENTRIES = 2**15
# Sparse rows of one length are multiplied out together, which beats scipy if a
# call to numpy gets this many pairs of entries (least squares on California bins).
PAIRS_PER_CALL = 2000
# In a small sample a skewed column seems far from zero, and would be shifted for
# nothing (ridge on California splines). So about this many rows confirm it.
LARGER_SAMPLE = 1000
# A block needs twice as many rows as columns, up to this many, for its products
# to outweigh adding up a Gram matrix (ridge, 100,000 x 500).
GRAM_BLOCK_ROWS = 2048

# --- _data/prepare.py
# Below this many entries a fit is over before threads could help (ridge, 100 x
# 5), and above this shorter side BLAS's own threads win (ridge on 2,000 x 2,000).
TINY_ENTRIES, THREADED_LARGE_SIDE = 2**13, 1500

# --- _data/rows.py
# A block of 1 MiB stays in the cache between its products, and what is computed
# from it stays small; but products on fewer rows than the third number are slow (ridge,
# tall).
ROWS_BLOCK_ENTRIES, BLOCK_WORK, BLOCK_ROWS = 2**17, 2**20, 512
# Less work than the first number does not pay for a thread (ridge, California).
# Spans stay under the second, so that Ctrl-C is heard, and are otherwise about so many.
SPAN_WORK, LONG_SPAN_WORK, ROWS_SPANS = 2**19, 2**23, 8
# A copy of the indices pays if at most this share of the columns has entries,
# since every vector of coefficients shrinks as much (ridge CV on news20 counts).
FEW_USED = 0.5
# With more than this share of entries, BLAS multiplies a sparse matrix by itself
# faster in dense blocks (ridge CV on news20 counts).
NEARLY_DENSE = 0.05

# --- _inference/columns.py
# From this many columns, Lanczos steps find two eigenvalues sooner than LAPACK
# finds all (a summary of tall sparse data with 1,000 columns).
LANCZOS_FROM = 300

# --- _least_squares.py
# The singular values of a factor with more entries than the first number take a
# good part of the fit's time (least squares, California bins), so the factor is kept
# until they are asked for. Past the second number it would take too much memory.
SINGULAR_FEW_ENTRIES, MAX_KEPT_ENTRIES = 2**10, 2**20

# --- _model/problem.py
# An exponential and its sums take as long as this many entries of X, which
# sets the size of a block (softmax, letter).
LOSS_WORK = 8

# --- _solvers/descent/batch.py
# A compiled call does this many products, which take about as long as its
# overhead in Python, so little is lost if the run ends early in it (batch-search).
WORK_A_CALL = 2**16

# --- _solvers/descent/cost.py
# Below this many products for a gradient, numpy's calls take longer than the
# sums, and a compiled loop on a copy of the data wins (stochastic, diabetes).
SMALL_WORK = 2**17

# --- _solvers/descent/step_size.py
# Up to this many columns, their Gram matrix costs only a few passes over the
# rows, and saves all later ones (batch descent, 100,000 x 100).
MAX_GRAM_FEATURES = 256

# --- _solvers/descent/stochastic.py
# One pass over the data gives the costs of this many epochs, and from this many
# rows on, their orders are worth drawing on another thread (stochastic, five epochs).
EPOCHS_A_PASS, MANY_ROWS = 8, 10**4
# Filling in a sparse column to centre it costs as much as the one epoch on a
# chunk, so there its mean must be this many standard deviations (stream).
FAR_IN_A_CHUNK = 2.0

# --- _solvers/direct/leave_one_out.py
# The errors of this many pairs of an alpha and a target, on as many rows as make
# this many entries, stay in the cache until they are summed (ridge CV, California).
TILE_HEIGHT, TILE_ENTRIES = 128, 2**16
# U is dense even if X is sparse, so it is formed in blocks of this many entries,
# but of no fewer rows than make products efficient (ridge CV on California bins).
LEAVE_ONE_OUT_BLOCK_ENTRIES, FEWEST_ROWS = 2**17, 512

# --- _solvers/direct/refinement.py
# Twice the precision costs no more than numpy's calls on this many entries of X
# times targets (least squares on diabetes^2). Beyond, it takes as long as several
# products with X, and is kept for a few targets that need it (ridge, 500 targets).
REFINEMENT_FEW_ENTRIES, FEW_TARGETS = 2**16, 4

# --- _solvers/direct/shrinkage.py
# Finding the factors pays if all the products with f have this many entries
# (ridge CV on California, and not on diabetes).
MANY_ENTRIES = 2**19
# With so few directions, adding `plus` costs more than the product, unless it is
# made a part of it (ridge CV on California).
FEW_DIRECTIONS = 16

# --- _solvers/direct/solve.py
# If no column is this many times longer than another, scaling them gains less
# than a second run for the least norm costs (least squares on 1,400 quantile bins).
EVEN_LENGTHS = 4

# --- _solvers/direct/spectrum.py
# If the rows' products with the weak directions have no more entries than this,
# or than the Gram matrix, they are cheaper than the root (ridge CV on diabetes^2, and
# not on California^2).
SPECTRUM_FEW_ENTRIES = 2**14
# Up to this size, a QR of a copy of wide X is quick, and it keeps a digit more
# than the second measurement does (ridge CV on news20 counts is far beyond).
SMALL_ENTRIES = 2**14

# --- _solvers/gram.py
# Sparse data with a shorter side above the first number is solved iteratively
# (ridge, news20). A factorisation costs its cube and serves all alphas, so the limit
# rises with the cube root of their number, up to the second.
SPARSE_LARGE_SIDE, LARGEST_SIDE = 1000, 4000
# The most columns whose Gram matrix pays for a path (lasso search, tall), and
# for one sparse solution, which needs few of them (lasso, tall). Columns with so many
# rows for each of them are too long to copy, and get a Gram matrix too.
PATH_COLUMNS, SINGLE_COLUMNS, LONG_COLUMNS = 4000, 500, 20

# --- _solvers/lasso/active_set.py
# How far a Newton step reduces the slope while the support is still changing,
# and after that (net CV, diabetes^3).
ACTIVE_SET_ROUGHLY, ACTIVE_SET_FULLY = 3e-2, 1e-9

# --- _solvers/lasso/columns.py
# Speed, in multiplications of a dense sweep: an entry of a sparse sweep, and a batch's
# calls from Python (lasso, news20).
SPARSE_WORK, BATCH_WORK = 10, 1e6
# Speed, in batches: a sparse Gram matrix (lasso, news20), a projected Newton step
# (positive lasso), and the most that is spent on solving for unpenalised features.
GRAM_BATCHES, NEWTON_BATCHES, UNPENALISED_BATCHES = 10, 10, 100

# --- _solvers/lasso/coordinate_descent.py
# A round takes in at least, and at first at most, so many features. While more
# than the least want in, it only cuts the gap to this share (lasso, wide).
LEAST_NEW, FIRST_NEW, ROUGH_SHARE = 10, 100, 0.05

# --- _solvers/lasso/path.py
# The likely features are twice those in the model and so many more, and are
# trusted down to this share of the last alpha (lasso search, golub).
PATH_SPARE, PATH_REACH = 40, 0.6

# --- _solvers/lasso/quadratic.py
# Speed, in multiplications of a sweep: a call from Python (lasso, diabetes), and the
# exact solution on k features for each k³ (lasso, diabetes^3).
CALL_WORK, FACTOR_WORK = 1e5, 0.5

# --- _solvers/lasso/sweeps.py
# Beside its loop, an update takes as long as this many multiplications (lasso,
# parabola^10).
UPDATE_WORK = 100

# --- _solvers/lasso/working_set.py
# A Gram matrix pays while the set has at most so many columns for each row, or
# so many in all (positive ridge and net CV, golub). On sparse columns it pays only
# along a path, and if they have few rows (lasso, news20).
COLUMNS_A_ROW, FEW_COLUMNS, FEW_ON_A_PATH, SHORT_COLUMNS = 3, 400, 1500, 1500

# --- _solvers/newton/extrapolation.py
# A higher degree magnifies the solutions' own errors, and the kinks (the
# searches on digits). Large solutions are kept up to this many entries, and at least
# two.
EXTRAPOLATION_POINTS, POINTS_UNDER_L1, MAX_ENTRIES = 5, 3, 2**23

# --- _solvers/newton/hessian.py
# A fit that may need no Hessian at all can spend this much on one (L1 on
# digits).
MAX_SIDE = 1200

# --- _solvers/newton/lasso_step.py
# A step far from the optimum is good enough once a sweep adds less than this
# share to its gain (L1 on digits).
LASSO_STEP_SETTLED = 1e-3

# --- _solvers/newton/lbfgs.py
# The pairs take up to this many entries, and number between these (softmax on
# news20; the descent of GDRegressor, which has only a diagonal to start from).
PAIR_ENTRIES, FEWEST_PAIRS, MOST_PAIRS = 2**20, 4, 60

# --- _solvers/newton/line_search.py
# On a parabola, Newton's step gains half of what its slope promises. If it gains
# more, the curvature is falling, as it does while classes separate. Then, if the gain
# is also this share of the cost, a longer step saves a Hessian (softmax, wine and
# cancer).
LINE_SEARCH_STEEP, LINE_SEARCH_FAR, LINE_SEARCH_LONG = 0.55, 0.05, 2.0

# --- _solvers/newton/objective.py
# A copy of up to 16 MB saves the bookkeeping of a pass (softmax, digits). Larger
# data gains more from threads and from blocks that stay in the cache (letter).
MAX_TABLE_ENTRIES = 2**21
# Up to this many entries, scipy's sparse products take longer to call than a
# dense product takes to finish (L1 on news20, with its first few words).
FEW_SPARSE_ENTRIES = 2**16

# --- _solvers/newton/proximal.py
# L-BFGS goes first if a Hessian takes this many gradients, and until the gap is
# this share of the cost (L1 on digits).
PROXIMAL_DEAR, PROXIMAL_NEAR = 10, 1e-2

# --- _solvers/newton/renewal.py
# Every fit takes about this many gradients, so a preconditioner that takes no
# longer is made at once (softmax, digits).
SURE_GRADIENTS = 8
# A Hessian that takes fewer nanoseconds is made at every step (softmax, wine).
NO_TIME = 200e3
# Beyond this many terms, few rows have curvature compared with the number of
# columns, and a third as many rows as terms is enough (softmax, cancer^2).
MANY_TERMS, TERMS_PER_RANK = 150, 3
# A rough preconditioner from the last strength is nearly as good as a new one,
# so it is kept this many times longer (the searches on digits and cancer^2).
RENEWAL_PATIENCE = 3

# --- _solvers/newton/row_kernel.py
# This form cannot scale the columns, so none may hold more than this share of
# the variance (news20 as tf-idf and as counts). It needs this many columns for each row
# to be the shorter one.
LARGEST_SHARE, ROW_KERNEL_WIDER = 0.02, 3

# --- _solvers/newton/row_span.py
# The span must be this many times narrower than X to be worth finding (softmax,
# cancer^2), and take no longer than this many gradients for each strength (golub).
ROW_SPAN_NARROWER, GRADIENTS_SAVED = 1.5, 40

# --- _solvers/newton/sparse_step.py
# All are set by L1 on news20 at C = 1000.
# A non-zero that adds less than this share of its column's average to H is left out,
# which is most of them once the classes are nearly separated.
SPARSE_STEP_NEGLIGIBLE = 1e-5

# --- _solvers/newton/working_set.py
# A set of dense columns must leave out half to be worth copying (L1 on
# cancer^2).
WORTH_COPYING = 0.5
# The penalty is raised only by more than this factor, and then for one step. Any
# other round that begins far from the end stops once the gap is this share of the cost,
# to look at the set again (L1 on news20).
LEAST_RAISE, WORKING_SET_NEAR, WORKING_SET_ROUGH = 2.0, 1e-2, 3
