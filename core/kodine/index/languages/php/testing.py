"""The classes that PHPUnit takes for tests, and the methods that PHP calls by itself."""

import re

from kodine.index.syntax.testing import Testing


class PhpTesting(Testing):
    test_file = re.compile(r"(?:Test|Cest)\.php$")
    implicit_call = re.compile(
        r"__\w+|offset(?:Get|Set|Exists|Unset)|getIterator|jsonSerialize|count"
        r"|current|key|next|rewind|valid"
    )
    container_words = ("KernelTestCase", "WebTestCase")
