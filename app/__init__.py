import os

# Dash reads this once, as it is imported. Mantine's components stay blank under the React that it defaults to.
os.environ["REACT_VERSION"] = "19.2.4"
