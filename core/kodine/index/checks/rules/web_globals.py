"""The names that JavaScript's hosts and test runners bind, for projects that install no types."""

import re

_WORDS = """
AggregateError Array ArrayBuffer ArrayBufferLike ArrayBufferView ArrayLike Atomics Awaited BigInt
Boolean CallableFunction Capitalize ConstructorParameters DataView Date Disposable DisposableStack
Error EvalError Exclude Extract FinalizationRegistry Function Generator IArguments Infinity
InstanceType Intl Iterable IterableIterator Iterator IteratorResult JSON Lowercase Map Math NaN
NoInfer NonNullable Number Object Omit OmitThisParameter Parameters Partial Pick Promise
PromiseLike PropertyDescriptor PropertyKey Proxy ProxyHandler RangeError Readonly Record
ReferenceError Reflect Required ReturnType Set SharedArrayBuffer String SuppressedError Symbol
SyntaxError TemplateStringsArray Temporal ThisParameterType ThisType TypeError URIError
Uncapitalize Uppercase WeakKey WeakMap WeakRef WeakSet WebAssembly arguments bigint const decodeURI
decodeURIComponent encodeURI encodeURIComponent escape eval globalThis intrinsic isFinite isNaN
parseFloat parseInt undefined unescape

Attr Blob BlobPart Body BodyInit BroadcastChannel BufferSource Cache ChildNode Comment Console
Credential Crypto CryptoKey DataTransfer DataTransferItem Document DocumentFragment Element Event
EventSource EventTarget File FileList FileReader FontFace
FrameRequestCallback FormData FormDataEntryValue Headers
HeadersInit History Image Keyframe Location MessageChannel MessagePort Navigator Node NodeFilter
NodeList NodeListOf Notification OffscreenCanvas Option ParentNode Path2D Range Request RequestInfo
Response Screen Selection ShadowRoot SharedWorker Storage SubtleCrypto Text TextDecoder TextEncoder
TextMetrics Touch TouchList Transferable TreeWalker URL URLPattern URLSearchParams VoidFunction
Window Worker addEventListener alert atob blur btoa caches cancelAnimationFrame cancelIdleCallback
clearInterval clearTimeout clients close confirm console createImageBitmap crypto customElements
devicePixelRatio dispatchEvent document event fetch focus frames getComputedStyle getSelection
history importScripts indexedDB innerHeight innerWidth isSecureContext localStorage location
matchMedia navigator onerror onload onmessage open opener origin outerHeight outerWidth pageXOffset
pageYOffset parent performance postMessage print prompt queueMicrotask removeEventListener
reportError requestAnimationFrame requestIdleCallback screen scroll scrollBy scrollTo scrollX
scrollY self sessionStorage setInterval setTimeout speechSynthesis structuredClone top
visualViewport window

Buffer BufferEncoding Bun Deno ImportMeta ImportMetaEnv JSX NodeJS NodeRequire React clearImmediate
define exports global module process require setImmediate

$ Chai Cypress JQuery Mocha after afterAll afterEach assert before beforeAll beforeEach browser
chrome context cy describe expect fail fdescribe fit google jQuery jasmine jest it pending spyOn
suite test vi vitest xdescribe xit xtest
"""
_NAMES = frozenset(_WORDS.split())
_FAMILIES = re.compile(
    r"(?:HTML|SVG|DOM|CSS|XML|XPath|IDB|RTC|GPU|Web(?:GL|Socket|Transport)|Media|Audio|Video|Canvas"
    r"|Image|Performance|Speech|ServiceWorker|FileSystem|Geolocation|Animation|Clipboard|Abort|Push"
    r"|Async|Readonly|RegExp|Promise|Scroll|PublicKey|Authenticator|Payment|Permission)[A-Z0-9]\w*"
    r"|Audio|Animation|CSS|Performance|RegExp|WebSocket|ServiceWorker"
    r"|\w+(?:Event|EventInit|EventMap|Observer|ObserverEntry|ObserverInit|Stream|Decorator"
    r"|Constructor|GlobalScope)|(?:Big)?(?:Int|Uint|Float)\d+\w*Array|Re(?:quest|sponse)Init"
    r"|(?:Add)?EventListener\w*|(?:Read|Writ)ableStream\w+|__\w+|\$\w+"
    r"|\w*Decorator\w+|\w*Iterator\w*"
)


def is_usual_global(name: str) -> bool:
    return name in _NAMES or _FAMILIES.fullmatch(name) is not None
