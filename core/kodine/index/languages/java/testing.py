"""The classes that Maven and Gradle take for tests, in Java and in Kotlin."""

import re

from kodine.index.syntax.testing import Testing


class JvmTesting(Testing):
    test_file = re.compile(r"(?:^|/)Test[A-Z][^/]*$|(?:Tests?|TestCase|IT|Spec)\.\w+$")
    container_words = (
        *("SpringBootTest", "ContextConfiguration", "SpringJUnitConfig", "WebMvcTest"),
        *("WebFluxTest", "DataJpaTest", "QuarkusTest", "MicronautTest"),
    )
