"""Every constant of the model, with its meaning and its source. Equations are those of methods.md.

"Weak" marks a prior or a guard that the data soon overrule: any value within a factor of two does.
"""

from ambiscope.base import columns, thresholds

# STATISTICAL CONSTANTS

# Conventions that several stages share
CALL_POSTERIOR = columns.CALL_POSTERIOR  # that a call needs. The ambimux paper's
INTERVAL = 0.95  # the posterior mass between an interval's ends. Convention
DECISIVE = 5.0  # a log likelihood ratio that is "very strong" (Kass and Raftery 1995)
SIGNIFICANT_Z = 4.0  # standard errors: one false alarm in 30,000, the size of a run or a genome
FEW = 12  # the fewest droplets or molecules for a mean, whose error is then under 0.3 SD
PSEUDO_COUNT = 3  # the observations that a vague prior is worth. Weak
OUTLIER_SHARE = 0.02  # of droplets, that follow no fitted density. Weak
LEAST_ODDS = 1e-6  # no single piece of evidence rules anything out further. Weak
PRIOR_TAIL = 3  # degrees of freedom of the coefficients' priors: the fewest with a variance
NOISE_TAIL = 7  # the same of real cells' noise: twice a normal's kurtosis, nearly. Weak

# Empty droplets
MIN_MOLECULES = 100  # below this a droplet is fixed as empty. The ambimux paper's and emptyDrops'
EMPTIES_PER_CELL = 4  # at least: 10x Genomics loads cells into under a fifth of the droplets
DEPTH_BANDWIDTH = 0.3  # smooths log depths; about half their SD within a cell type. Weak
DEPTH_TAIL = 200  # the deepest empty droplets, whose decline is then known to 7%
DEBRIS_DEPTH = 0.015  # of a typical cell's depth. Cell Ranger tests nothing under 1% of the median
# The squared CV of a feature between real empty droplets, at most; and between their soup and the
# cells' mean, where it is 0.06 in PBMC 4k and 0.10 in hgmm100
SOUP_VARIATION = 0.1

# Doublets
USUAL_DOUBLETS = 0.1  # their prior odds. 10x Genomics gives 8% for 10,000 cells
MOST_DOUBLETS = 0.15  # that loading explains: the same rule at 20,000 cells, a channel's most
BALANCE_SD = 0.7  # of the log ratio of two cells' sizes, if each has a CV of 0.5
RARE_FEATURES = 0.1  # the share of molecules in features too rare to show a second cell. Weak

# Alleles and genotypes
LEAST_BASE_ERROR = 2e-5  # of one given wrong base. Reverse transcriptase errs this often
MOST_SWAPS = 4.0  # times another error: most SNPs are transitions, as most enzymes' errors are
LINKAGE_REACH = 60  # bases, within which most reads that cover one site cover the other
LEAST_FREQUENCY = 0.02  # a floor under allele and genotype frequencies, which few donors give. Weak
SITE_CAP = 200  # no site counts for more calls: its own quirks would outweigh chance. Weak
LEAK_STEP, LEAK_LEVELS = 3.0, 3  # leaks of 1/3, 1/9 and 1/27 of a site's reads are tried
WRONG_GENOTYPES = 0.05  # the mean of the prior of their share, as after poor imputation. Weak
OFF_BY_TWO = 0.15  # of wrong homozygous genotypes, those that are the other homozygote. Weak
UNGENOTYPED_SOUP = 0.05  # the prior SD of their share of the soup. Weak
LEAST_CONTRAST = 0.05  # of a donor with the soup: no more than WRONG_GENOTYPES would feign
ALLELE_BIAS = 0.002  # in a mean rho, that no number of cells averages out: about the base error
MANY_OUTSIDE = 0.25  # of RNA molecules: from here on, calls gain by those outside genes. Weak

# Donors who are not in the VCF
SUSPECT_RHO = 0.35  # a sibling's cells pass for the donor's at rho = 0.5, less the noise
LEAST_DONOR_CELLS = 3  # each is judged on two others
KIN = 0.5  # the most of a genome that a parent or a sibling shares by descent, on average

# The prior of rho
USUAL_RHO = 0.2  # the broad prior's mean. That of the ambimux paper's simulations
SHAPE_SCALE = 3.0  # the prior SD of an effect that may be large, in log density per SD. Weak
TILT_SCALE = 0.6  # the same of one that should be small unless the data show it. Weak
BUMPS = 14  # in the density: one for each 0.1 of rho, around 0.2
LINK_SPREAD = 0.12  # of rho outside peaks given rho inside, before any data. The broad prior's

# Genes and peaks
ABOVE_NOISE = 1.15  # times the strongest axis of pure noise, whose own error is a few percent
SPLIT_GAIN = 4.0  # noise variances for each cell: that of two clusters four SDs apart
SPLIT_COST = 0.2  # and for each feature, since two profiles are each noisier than one. Weak
SCARCEST, SCARCE = 0.003, 0.012  # shares of the soup. In PBMC 4k, 1-5% is off in each cell type
PLATEAU_RISE = 0.01  # what a feature that is "off" keeps of the soup's level, in PBMC 4k
NEVER_OFF = 0.1  # the prior chance that a run, or a cluster, has no such features. Weak
LEVEL_SPREAD = 0.03  # of clusters' mean rho around the run's, on the grid's angle. Weak
NOISE_FLOOR = 0.5  # of the expected variance: alleles are too coarse to show that there is less
ONE_TYPE = 0.25  # the most dispersion within one type. It is 0.12 in PBMC 4k, and 0.2 in hgmm100
OWN_RANGE = 40.0  # a feature that is on has from 1 / this to this times the soup's level. Weak

# What is reported
WIDE = thresholds.WIDE  # an interval that leaves rho open: two thirds of the broad prior's
PRECISE = 0.03  # the SD of an estimate that needs no prior. The ambimux paper's errors are larger
HIGH_AMBIENT = 0.4  # a median rho above the ambimux paper's highest simulation
FEW_INFORMATIVE = 50  # molecules in the median cell, at which rho has an SD of over 0.1
DOUBLETS_PER_CELL = 8e-6  # 10x Genomics' rule for a Chromium channel
NOTABLE_RHO = 0.1  # a difference that would change a user's cutoff
# Of cells, genotypes or soup, that are worth an alert
NOTABLE_SHARE, LARGE_SHARE = 0.05, thresholds.LARGE_SHARE

# NUMERICAL SETTINGS. These trade time for precision, and describe nothing in the data.

GRID_CELLS, COARSE = 160, 4  # of rho; and those merged into one where only the integral matters
BALANCE_LEVELS = 7  # of a doublet's two cells
DEPTH_BIN = 0.05  # of log depth
SHORTLIST = 4  # donors that are fitted in full for a droplet
OUT_OF_REACH = 25.0  # a log likelihood ratio past which a hypothesis is not fitted
AXES, LANCZOS_STEPS = 32, 4  # of the embedding
MOST_CLUSTERS = 40
TOGETHER_LADDER = 1, 4, 16  # the numbers of features varying as one that are tried
SIZE_STEPS, OWN_STEPS, COUNT_BINS = 18, 22, 64  # of the ladders of hashtags and antibodies
PIECE_STEPS = 10  # halvings of a stained cell, down to the smallest piece that is told from soup
BLOCK_VALUES = 500_000  # of their likelihoods, that are held at once
DOUBLET_AXES, SOUP_STEPS, TYPE_ROUNDS = 16, 5, 3  # of the cell types that doublets are made of
MOST_FEATURES, MOST_DROPLETS, MOST_SITES = 16_000, 4000, 5000  # that a few numbers are fitted to
BLOCK_DROPLETS = 1000  # that a thread takes at once, so that their densities stay in the cache
BLOCK_GENOTYPES = 200_000  # likewise
MOST_SHALLOW = 50_000  # droplets below the cliff that are tested where nothing screens them
SUSPECTS = 300  # droplets among which new donors are looked for; more where some fit nobody
RESIDUALS = 6_000_000  # those droplets times the sites at which they are compared
MOST_ENTRIES = 500_000  # of droplets at sites, by which they are sorted into people
SPLIT_STEPS, JOINED_STEPS = 10, 3  # of belief propagation, after groups are split and joined
MANY_SITES = 1_000_000  # of more, those without a call are set aside until the end of the fit
SOUP_CALLS = 1_500_000  # from empty droplets: enough for shares to the third decimal
COHORT, COHORT_GENOTYPES = 24, 3_000_000  # more donors are screened first, on this many genotypes
MOST_ROUNDS, MOST_STEPS = 8, 60  # of a stage; of an optimiser
SETTLED, STILL = 0.02, 0.1  # the share of calls, and the droplets' worth of posterior, that move
TOLERANCE = 0.01  # the log likelihood left to gain, where a step is a tenth of a standard error
